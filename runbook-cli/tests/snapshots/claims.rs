//! Text that nothing would check or send, and runbooks that are invalid.

use runbook_tests::{Mock, Snapshot, step};

use crate::{ADMIN, BOTH, all_formats, bullet, json_block, messages, project, run, shop, table};

#[test]
fn a_claim_that_nothing_checks() {
    let steps = step("S01", "GET /order", "200. The stock goes down.\n- viewer: allowed.");
    all_formats(&project(BOTH, &steps), &[]).assert("unchecked");
}

#[test]
fn an_invalid_runbook_beside_a_valid_one() {
    let folder = project(ADMIN, &step("S01", "GET /order", "200."));
    folder.runbook("shop.broken", "roles: [admn]", &step("S01 Parents: S09", "GET /order", "200."));
    all_formats(&folder, &[]).assert("invalid");
}

#[test]
fn faults_in_what_a_step_expects() {
    let expects = |text: &str| step("S01", "GET /order", text);
    let block = |json: &str, after: &str| expects(&format!("200.{}{after}", json_block(json)));
    table(
        shop,
        &[
            ("a claim about a header", expects("200. The cache header is set.")),
            ("a claim about the body", expects("200. The body is tidy.")),
            ("no status", expects("There is no body.")),
            ("nearly a role line", expects("200.\n- admin: deny. 404.")),
            ("a check inside a note", expects("200. Note: it is text. The body contains `a`.")),
            ("a block of text", expects("200.\n\n```text\nhello\n```")),
            ("a second json block", block("[]", &json_block("[]"))),
            ("a block that is not JSON", block("{ id: 7 }", "")),
            ("a key twice", block(r#"{ "id": 7, "id": 8 }"#, "")),
            ("a phrase with no block", expects("200. The order does not matter.")),
            ("a block with no array", block("7", "The order does not matter.")),
            ("no array at a path", block(r#"{ "tags": [] }"#, "`lines` may hold other items.")),
            (
                "a wrong count of keys",
                block(r#"{ "id": 7 }"#, "The body has exactly these two keys."),
            ),
            ("a read-back with no request", expects("200. Read-back: `order` returns 200.")),
            ("a long paragraph", expects(&format!("200.\n\n{}", "It is long.\n".repeat(400)))),
            ("text under another heading", expects("200.\n\n## Side effects\n\nA mail goes out.")),
        ],
    )
    .assert("expected");
}

#[test]
fn faults_in_what_a_step_sends() {
    let sends = |request: &str| step("S01", request, "200.");
    table(
        shop,
        &[
            ("no request", "### S01. Step\n\nExpected: 200.".into()),
            (
                "a request in prose",
                "### S01. Step\n\nRequest: `GET /order`\n\nExpected: 200.".into(),
            ),
            ("something given", step("S01 Given: The shop is closed.", "GET /order", "200.")),
            ("another account", step("S01 As: viewer", "GET /order", "200.")),
            ("no request line", sends("/order")),
            ("no slash", sends("GET order")),
            ("braces", sends("GET /order/{{id}}")),
            ("no header", sends("POST /order\n{}")),
            ("a length", sends("POST /order\nContent-Length: 2")),
            ("a late header", sends("GET /order\n\nIf-Match: x")),
            ("two requests", sends("GET /order\n\nDELETE /order")),
            ("two blocks", sends("POST /order\n```\n\n```json\n{}")),
            (
                "broken variables",
                sends("POST /order\n```\n\n```graphql\n{ id }\n```\n\n```json\n{"),
            ),
        ],
    )
    .assert("request");
}

#[test]
fn faults_in_preconditions_and_cleanup() {
    let get = step("S01", "GET /order", "200.");
    let before = |bullets: &str| format!("## Preconditions\n\n{bullets}\n\n## Steps\n\n{get}");
    let seed = |text: &str, after: &str| before(&bullet(text, "POST /order", after));
    table(
        shop,
        &[
            ("a request in prose", before("- An order, from `POST /order`.")),
            ("a request in the prose of Cleanup", format!("{get}## Cleanup\n\n- `DELETE /order`.")),
            ("a status after the block", seed("An order:", "\n\nIt returns 204.")),
            ("an account named late", seed("An order, as admin:", "")),
            ("an account of two words", seed("As the owner, an order:", "")),
            ("a block that is not marked", seed("An order:", "").replacen("```http", "```", 1)),
            ("a block of text", seed("An order:", "\n\n```text\nfine\n```")),
            (
                "a block outside its bullet",
                before(&(bullet("An order:", "POST /order", "") + "It gives:" + &json_block("{}"))),
            ),
        ],
    )
    .assert("preconditions_and_cleanup");
}

#[test]
fn faults_of_roles_and_cases() {
    let (mock, mut snapshot) = (Mock::new(shop), Snapshot::default());
    let cases = format!(
        "## Preconditions\n\n- Cases:\n  - own: theirs.\n  - foreign: Note: seeded.\n\n## Steps\n\n{}",
        step("S01 Cases: own, foreign", "GET /order", "200.")
    );
    for (title, keys, body) in [
        (
            "credentials for all",
            BOTH,
            step("S01", "GET /order\nAuthorization: Bearer <base url>", "200."),
        ),
        (
            "a case that nothing builds",
            "roles: [admin]\nfeature: owned\ncases: [own, foreign]",
            cases,
        ),
    ] {
        snapshot.section(title, &messages(&run(&project(keys, &body), &mock.url, &["--json"])));
    }
    snapshot.assert("roles_and_cases");
}
