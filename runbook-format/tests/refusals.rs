//! Text that would pass unchecked is refused, and its honest twin is not.

use std::path::Path;

use runbook_format::script::{Code, Script};
use runbook_format::{CONFIG_PATH, Checked, Project, RunbookId};

const CONFIG: &str = r#"{ "version": 1, "stack": "backend", "roles": { "enabled": true } }"#;
const ROLES: &str = r#"{
  "version": 2,
  "contexts": { "owner": { "keys": ["shop/owned"], "cases": { "own": "", "foreign": "" } } },
  "roles": { "admin": {}, "viewer": {} }
}"#;

/// A row with this has no fault.
const FINE: &str = "";

fn check(keys: &str, body: &str) -> Checked {
    let settings = |path: &str| Ok(if path == CONFIG_PATH { CONFIG } else { ROLES }.to_owned());
    let project = Project::parse(Path::new("/"), settings).unwrap();
    let text = format!(
        "---\nid: shop.flow\ntitle: A flow\ncapability: shop\nsurface: api\nroles: [admin, viewer]\n{keys}status: draft\n---\n\n{body}"
    );
    project.check(&project.file_for(&RunbookId::new("shop.flow")), text)
}

fn first_fault(keys: &str, body: &str, code: &Code) -> String {
    let runbook = check(keys, body).valid().unwrap_or_else(|error| panic!("{error}"));
    let script = Script::new(&runbook, code);
    script
        .faults(|_| false)
        .first()
        .map(|fault| fault.diagnostic.message.clone())
        .unwrap_or_default()
}

/// Each row is a text for `body`, and part of its first fault.
#[track_caller]
fn assert_rows(rows: &[(&str, &str)], body: impl Fn(&str) -> String) {
    for (text, part) in rows {
        let fault = first_fault("", &body(text), &Code::default());
        assert!(
            fault.contains(part) && fault.is_empty() == part.is_empty(),
            "{text}\nhas the fault {fault:?}, not {part:?}"
        );
    }
}

fn step(head: &str, request: &str, expected: &str) -> String {
    format!("### {head}\nRequest:\n\n```http\n{request}\n```\n\nExpected: {expected}\n\n")
}

fn expecting(text: &str) -> String {
    step("S01. It answers", "GET /orders/7", &format!("200. {text}"))
}

#[test]
fn only_a_plain_lead_in_may_stand_before_a_block() {
    let rows = [
        ("The salary is left out:", "nothing checks this claim"),
        ("200 with an empty list:", "nothing checks this claim"),
        ("200 with", FINE),
        ("200 with exactly:", FINE),
        ("200 with this body:", FINE),
        ("Note: the salary is left out.", FINE),
    ];
    assert_rows(&rows, |text| {
        expecting(&format!("\n\n- viewer: partial. {text}\n\n  ```json\n  [1]\n  ```"))
    });
}

#[test]
fn a_note_swallows_no_check() {
    let rows = [
        ("`id` is `7`.", "this check is inside a note"),
        ("ids are opaque, and `id` is `7`.", "this check"),
        ("ids are opaque\nThe order does not matter.", "this check"),
        ("it is gone. Read-back: `GET /a` gives nothing.", "this read-back"),
        ("it is secret. - viewer: denied. 403.", "this role line"),
        ("in cents.\n| Key | Value |\n|:--|--|\n| `a` | `1` |", "this table"),
        ("it fails when `id` is `7`.", FINE),
        ("an older release answered 204, and `id` was a number.", FINE),
        ("see the ticket: denied requests are logged | or not.", FINE),
    ];
    assert_rows(&rows, |text| expecting(&format!("\n\nNote: {text}")));
}

#[test]
fn text_that_no_cell_runs_is_refused() {
    let denied = step("S01. It is made", "POST /orders", "201.\n- viewer: denied. 403.");
    let rows = [("Roles: viewer", "S02 never runs"), ("Roles: admin, viewer", FINE)];
    assert_rows(&rows, |roles| {
        denied.clone() + &step(&format!("S02. It is there\nParents: S01\n{roles}"), "GET /", "200.")
    });
    let both_denied = "\n- admin: denied.\n- viewer: denied.";
    assert_rows(&[("`id` is `7`.", "this is never checked"), ("", FINE)], |text| {
        expecting(&format!("{text}{both_denied}"))
    });

    let rows = [
        ("", "would also pass if viewer"),
        ("200. Note: less.", "would also pass if viewer"),
        ("\n  ```json\n  {\"b\": 2, \"a\": 1}\n  ```", "would also pass if viewer"),
        ("\n  ```json\n  {\"a\": 1, \"b\": \"<absent>\"}\n  ```", FINE),
        ("206.", FINE),
        ("The body has no other keys.", FINE),
        ("The body has no `c` key.", FINE),
    ];
    assert_rows(&rows, |text| {
        expecting(&format!("\n```json\n{{\"a\": 1, \"b\": 2}}\n```\n- viewer: partial. {text}"))
    });
}

#[test]
fn a_case_that_no_pass_builds_is_refused() {
    let cases =
        "## Preconditions\n\n- Cases:\n  - own: a shop.\n  - foreign: another.\n\n## Steps\n\n";
    let code = Code { has_preconditions: true, ..Code::default() };
    let fault =
        |line| first_fault("feature: owned\n", &(cases.to_owned() + &expecting(line)), &code);
    assert!(fault("").starts_with("no pass runs the case foreign"));
    assert_eq!(fault("\n- viewer in foreign: denied."), FINE);
}

#[test]
fn a_label_may_not_contradict_its_step() {
    let rows = [
        ("A deleted order returns 404", "says 404"),
        ("A viewer gets a 401 Unauthorized", "says 401"),
        ("It responds with 500 when empty", "says 500"),
        ("A viewer gets 403", FINE),
        ("It returns 500 orders", FINE),
        ("It never returns 500", FINE),
        ("Order 404 is found", FINE),
    ];
    assert_rows(&rows, |title| step(&format!("S01. {title}"), "GET /", "200.\n- viewer: denied."));
    let rows = [
        ("DELETE /orders/{id}", "does not match the request"),
        ("GET /invoices/{id}", "does not match the request"),
        ("GET /orders", "does not match the request"),
        ("GET /orders/{id}/lines", "does not match the request"),
        ("GET /orders/{id} which hides the total", "nothing checks the words"),
        ("`GET /orders/:id`", FINE),
        ("GET /api/v2/orders/{order_id}/", FINE),
        ("GET /{*path}", FINE),
    ];
    assert_rows(&rows, |endpoint| {
        step(&format!("S01. It answers\nEndpoint: {endpoint}"), "GET /orders/7?a=b", "200.")
    });
}

#[test]
fn prose_outside_the_steps_is_free_but_for_checks_statuses_and_requests() {
    let rows = [
        ("It must answer 201.", "nothing checks this"),
        ("The `ETag` header is `1`.", "nothing checks this"),
        ("Create the order with `POST /orders`.", "nothing sends this request"),
        ("Then PUT /shops/1, as usual.", "nothing sends this request"),
        ("It came from `POST /shops`.", FINE),
        ("`GET /orders/{id}` is open to all.", FINE),
        ("The catalogue holds 200 products, whose `state` is `live`.", FINE),
        ("Note: it answers 201 to `POST /orders`.", FINE),
    ];
    let shop = "- A shop:\n\n  ```http\n  POST /shops\n  ```\n\n";
    assert_rows(&rows, |text| {
        format!("## Preconditions\n\n{shop}- {text}\n\n## Steps\n\n{}", expecting(""))
    });
    assert_rows(&rows, |text| {
        format!(
            "## Background\n\n{text}\n\n## Preconditions\n\n{shop}## Steps\n\n{}",
            expecting("")
        )
    });
    for section in ["Goal", "Not covered", "Notes"] {
        let body = format!("{}## {section}\n\n{} {}", expecting(""), rows[0].0, rows[2].0);
        assert_eq!(first_fault("", &body, &Code::default()), FINE);
    }
    let body =
        format!("## Preconditions\n\n{} {}\n\n## Steps\n\n{}", rows[0].0, rows[2].0, expecting(""));
    assert_eq!(first_fault("", &body, &Code { has_preconditions: true, ..Code::default() }), FINE);
}

#[test]
fn fields_that_a_formatter_joined_or_wrapped_are_read_as_meant() {
    for fields in [
        "Parents: S01 Requirement: none Roles: admin Endpoint: GET /a Request:",
        "Parents: S01 Requirement: none Roles: admin Endpoint: GET\n/a Request:",
        "Parents: S01 Requirement:\nnone Roles:\nadmin Endpoint:\nGET /a\nRequest:",
        "**Parents:** S01 **Roles:** admin **Endpoint:** `GET /a` **Request:**",
    ] {
        let body = expecting("")
            + &format!("### S02. Next\n\n{fields}\n\n```http\nGET /a\n```\n\nExpected: 200.");
        assert_eq!(first_fault("", &body, &Code::default()), FINE, "{fields}");
        let step = check("", &body).runbook.steps.remove(1);
        let read = (
            step.parents[0].value.as_str(),
            step.roles[0].value.as_str(),
            step.endpoint.unwrap().value,
        );
        assert_eq!(read, ("S01", "admin", "GET /a".into()), "{fields}");
    }
    let given =
        step("S01. It answers\nRequirement: none Given: the shop is closed.", "GET /", "200.");
    assert!(first_fault("", &given, &Code::default()).ends_with("the shop is closed."));
}

#[test]
fn another_tools_placeholder_is_never_sent() {
    let rows = [
        ("GET /orders/{id}", "`{id}` is not a placeholder"),
        ("GET /orders?id={id}", "`{id}` is not a placeholder"),
        ("GET /orders/:id/lines", "`:id` is not a placeholder"),
        ("GET /orders/$ORDER_ID", "`$ORDER_ID` is not a placeholder"),
        ("DELETE /orders/7 again", "\"again\" would be taken as part of the path"),
        ("GET /\nX-Key: {{ key }}", "`{{ key }}` is not a placeholder"),
        ("GET /\nX-Key: Bearer ${KEY}", "`$KEY` is not a placeholder"),
        ("POST /\n\n{\"a\": \"{{$guid}}\"}", "`{{$guid}}` is not a placeholder"),
        ("GET /a:b/$metadata/%7Bid%7D/<order id>?q=green tea&f={\"a\":1}&$top=1", FINE),
        ("POST /\nX-Price: $5, pa$$word, \\u0024HOME\n\n{\"a\":{\"b\":{}},\"c\":\"$HOME\"}", FINE),
    ];
    assert_rows(&rows, |request| step("S01. It answers", request, "200."));
}

#[test]
fn nothing_ambiguous_is_compared() {
    let rows = [
        ("Read-back: `GET /orders/{id}` returns 404.", "`{id}` is not a placeholder"),
        ("The body does not contain `{{name}}`.", "`{{name}}` is not a placeholder"),
        ("The body has no `$..hash` key.", "`$..hash` is not a dotted path"),
        ("The body has no `/user/hash` key.", "is not a dotted path"),
        ("`users[?(@.id==1)].hash` is `<absent>`.", "is not a dotted path"),
        ("No item of `users[0:2]` has a `hash` key.", "is not a dotted path"),
        ("\n```json\n{\"$..hash\": \"<absent>\"}\n```", "is not a dotted path"),
        ("\n```json\n{\"errors\": {}}\n```", "`{}` could mean"),
        ("\n```json\n{\"errors\": {}}\n```\nThe body has no other keys.", FINE),
        ("`errors` is `{}`. `$.users[0].id` is `1`. `users[*]` has no `@odata.id` key.", FINE),
    ];
    assert_rows(&rows, expecting);
}

/// A step whose common block is `common`, followed by `after`, and whose `line` has a block too.
fn with_role_block(common: &str, after: &str, line: &str, own: &str) -> String {
    expecting(&format!(
        "\n\n```json\n{common}\n```\n\n{after}\n\n- viewer: {line}\n\n  ```json\n  {own}\n  ```"
    ))
}

#[test]
fn a_partial_block_must_fail_on_the_full_reply() {
    let same = "would also pass if viewer";
    let common = r#"{"name": "Ann", "salary": 2, "tags": [{"a": 1, "b": 2}]}"#;
    let rows = [
        (r#"{"name": "Ann"}"#, same),
        (r#"{"name": "<string>", "salary": "<any>"}"#, same),
        (r#"{"salary": 2.0, "tags": [{"a": "<number>"}]}"#, same),
        (r#"{"name": "Ann", "salary": "<absent>"}"#, FINE),
        (r#"{"salary": "<string>"}"#, FINE),
        (r#"{"salary": null}"#, FINE),
        (r#"{"tags": []}"#, FINE),
        (r#"{"name": "Ann", "limited": true}"#, FINE),
    ];
    assert_rows(&rows, |own| with_role_block(common, "", "partial.", own));
    let rows = [
        ("partial. 200 with exactly", FINE),
        ("partial. The body is:", FINE),
        ("partial. The body has no `salary` key.", FINE),
        ("partial. 206.", FINE),
        ("partial. 200 or 206.", same),
    ];
    assert_rows(&rows, |line| with_role_block(common, "", line, r#"{"name": "Ann"}"#));
}

#[test]
fn a_partial_line_may_not_misspell_the_key_that_it_rules_out() {
    let typo = "but the full response has `cost`";
    let common = r#"{"item": "tea", "lines": [{"cost": 8}]}"#;
    let rows = [
        (r#"{"lines": [{"cots": "<absent>"}]}"#, typo),
        (r#"{"lines": [{"Cost": "<absent>"}]}"#, typo),
        (r#"{"lines": [{"cost": "<absent>"}]}"#, FINE),
        (r#"{"lines": [{"cost": "<absent>", "costs": "<absent>"}]}"#, FINE),
        (r#"{"lines": [{"cost": 8, "costs": "<absent>"}]}"#, FINE),
        (r#"{"lines": [{"coost": "<absent>"}], "cost": 1}"#, typo),
        (r#"{"lines": [{"post": "<absent>", "costs": "<absent>"}]}"#, FINE),
        (r#"{"cots": "<absent>"}"#, FINE),
        (r#"{"margin": "<absent>"}"#, FINE),
    ];
    assert_rows(&rows, |own| with_role_block(common, "", "partial.", own));
    let rows = [
        ("partial. The body has no `cots` key.", typo),
        ("partial. `lines.*.cots` does not exist.", typo),
        ("partial. The body has no `cost` key. The body has no `costs` key.", FINE),
    ];
    assert_rows(&rows, |line| with_role_block(common, "", line, r#"{"item": "tea"}"#));
}

#[test]
fn a_denial_with_the_status_of_a_success_needs_more() {
    let same = "cannot tell a refusal from success";
    let rows = [
        ("200.\n\n- viewer: denied. 200.", same),
        ("200 or 204.\n\n- viewer: denied. 204. Note: it is ignored.", same),
        ("302. The `Location` header is `/done`.\n\n- viewer: denied. 302.", same),
        ("302.\n\n- viewer: denied. 302. The `Location` header is `/login`.", FINE),
        ("200.\n\n- viewer: denied. 200. Read-back: `GET /a` as admin returns 404.", FINE),
        ("200.\n\n- viewer: denied. 302.", FINE),
        ("404.\n\n- viewer: denied. 404.", FINE),
    ];
    assert_rows(&rows, |expected| step("S01. It answers", "GET /orders/7", expected));
    let rows = [(r#"{"ok": "<boolean>"}"#, same), (r#"{"ok": false}"#, FINE)];
    assert_rows(&rows, |own| with_role_block(r#"{"ok": true}"#, "", "denied. 200.", own));
}

#[test]
fn other_items_loosen_only_a_list_that_is_meant() {
    let rows = [
        ("The list may hold other items.", "several lists"),
        ("`errors` may hold other items.", "fits any list"),
        ("The `items` may hold other items.", FINE),
    ];
    let block = "\n\n```json\n{\"items\": [1], \"errors\": []}\n```\n\n";
    assert_rows(&rows, |phrase| expecting(&format!("{block}{phrase}")));
}

#[test]
fn a_slip_in_what_is_ruled_out_is_refused() {
    let (json, key, name) = ("looks like JSON", "as a single key", "would be read literally");
    let rows = [
        ("`items` does not contain `{ id: 7 }`.", json),
        ("`items` does not contain `{'id': 7}`.", json),
        (r#"`items` does not contain `{"id": 7,}`."#, json),
        ("`tags` differs from `['a']`.", json),
        (r#"`id` is `<id>`. `items` does not contain `{"id": <id>}`."#, FINE),
        (r"The body does not contain `\u007bcolor: red}`.", FINE),
        ("The body does not contain `[ERROR]`.", FINE),
        (r#"The body has no `"password"` key."#, key),
        ("`user` has no `password*` key.", key),
        ("No item of `staff` has a `salary, name` key.", key),
        ("`user.pass*` is `<absent>`.", key),
        ("\n\n```json\n{\"password*\": \"<absent>\"}\n```", key),
        ("The body has no `users.*.hash` key. `users[*].pin` is `<absent>`.", FINE),
        ("`id` is `<id>`. `next` does not contain `/{id}`.", name),
        ("`id` is `<id>`. `parent` differs from `${id}`.", name),
        ("The body does not contain `${USER_ID}`.", name),
        (r"`id` is `<id>`. `next` does not contain `\u007bid}`.", FINE),
        ("The body does not contain `Dear {name}`.", FINE),
    ];
    assert_rows(&rows, expecting);
}

#[test]
fn only_a_body_is_sent_as_the_body() {
    let (check, second, broken) = ("another tool's check", "a second request", "is not JSON");
    let rows = [
        ("\nHTTP 200\n[Asserts]\njsonpath \"$.a\" == 1", check),
        ("\nHTTP/1.1 200 OK\n\n{}", check),
        ("Content-Type: application/json\n\n{}\n[Asserts]", check),
        ("\n{}\n\n> {% client.test() %}", check),
        ("Content-Type: application/xml\n\n<a>1</a>\nHTTP *", check),
        ("Content-Type: application/json\n\n{}\n\nGET /orders", second),
        ("\n{}\n\nGET https://shop.test/orders", second),
        ("Content-Type: message/http\n\nGET /orders\n\nHTTP/1.1 200 OK", FINE),
        ("Content-Type: text/markdown\n\n### Title", FINE),
        ("\n{\"a\": 1,}", broken),
        ("\n[{a: 1}]", broken),
        ("Content-Type: application/json\n\n{\"a\": 1,}", FINE),
        ("\n{\"a\": <id>, \"b\": \"<id>\"}", FINE),
        ("\n[-<amount>]", FINE),
    ];
    assert_rows(&rows, |rest| step("S01. It answers", &format!("POST /orders\n{rest}"), "400."));
}

#[test]
fn a_bare_status_in_a_label_must_be_expected() {
    let rows = [
        ("404 for a missing order", "says 404"),
        ("404 Not Found", "says 404"),
        ("Missing order (404)", "says 404"),
        ("Missing order → 404", "says 404"),
        ("It answers\nEndpoint: GET /orders/7 returns 404", "says 404"),
        ("It answers\nEndpoint: GET /orders/7 -> 404", "says 404"),
        ("It answers\nEndpoint: GET /orders/7 (200)", FINE),
        ("500 orders are listed", FINE),
        ("Page size (100)", FINE),
        ("Order 404", FINE),
    ];
    assert_rows(&rows, |head| step(&format!("S01. {head}"), "GET /orders/7", "200."));
}

#[test]
fn a_near_miss_of_the_format_gets_help_that_mends_it() {
    let helps = |body: String| {
        let script = Script::new(&check("", &body).valid().unwrap(), &Code::default());
        let faults = script.faults(|_| false);
        faults.iter().filter_map(|fault| fault.diagnostic.help.clone()).collect::<String>()
    };
    assert!(helps(expecting("\n\nguest: denied.")).contains("as in `- guest: denied.`"));
    let renamed = expecting("").replace("Expected:", "Expected status:");
    assert!(helps(renamed).contains("the label is `Expected:` alone"));
    let twice = check("", &expecting("\n\nExpected: `id` is `7`."));
    assert!(twice.problems[0].help.as_ref().unwrap().contains("remove this label"));
}
