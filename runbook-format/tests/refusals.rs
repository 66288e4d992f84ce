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
        ("`id` is `7`.", "this check stands inside a note"),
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
    let rows = [("Roles: viewer", "S02 runs in no pass"), ("Roles: admin, viewer", FINE)];
    assert_rows(&rows, |roles| {
        denied.clone() + &step(&format!("S02. It is there\nParents: S01\n{roles}"), "GET /", "200.")
    });
    let both_denied = "\n- admin: denied.\n- viewer: denied.";
    assert_rows(&[("`id` is `7`.", "no cell checks this"), ("", FINE)], |text| {
        expecting(&format!("{text}{both_denied}"))
    });

    let rows = [
        ("", "checks nothing that tells viewer"),
        ("200. Note: less.", "checks nothing that tells viewer"),
        ("\n  ```json\n  {\"b\": 2, \"a\": 1}\n  ```", "checks nothing that tells viewer"),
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
        ("DELETE /orders/{id}", "names another request"),
        ("GET /invoices/{id}", "names another request"),
        ("GET /orders", "names another request"),
        ("GET /orders/{id}/lines", "names another request"),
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
        ("GET /orders/{id}", "`{id}` would be sent"),
        ("GET /orders?id={id}", "`{id}` would be sent"),
        ("GET /orders/:id/lines", "`:id` would be sent"),
        ("GET /orders/$ORDER_ID", "`$ORDER_ID` would be sent"),
        ("DELETE /orders/7 again", "\"again\" would be taken as part of the path"),
        ("GET /\nX-Key: {{ key }}", "`{{ key }}` would be taken"),
        ("GET /\nX-Key: Bearer ${KEY}", "`$KEY` would be sent"),
        ("POST /\n\n{\"a\": \"{{$guid}}\"}", "`{{$guid}}` would be taken"),
        ("GET /a:b/$metadata/%7Bid%7D/<order id>?q=green tea&f={\"a\":1}&$top=1", FINE),
        ("POST /\nX-Price: $5, pa$$word, \\u0024HOME\n\n{\"a\":{\"b\":{}},\"c\":\"$HOME\"}", FINE),
    ];
    assert_rows(&rows, |request| step("S01. It answers", request, "200."));
}

#[test]
fn nothing_ambiguous_is_compared() {
    let rows = [
        ("Read-back: `GET /orders/{id}` returns 404.", "`{id}` would be sent"),
        ("The body does not contain `{{name}}`.", "`{{name}}` would be taken"),
        ("The body has no `$..hash` key.", "`$..hash` is no dotted path"),
        ("The body has no `/user/hash` key.", "is no dotted path"),
        ("`users[?(@.id==1)].hash` is `<absent>`.", "is no dotted path"),
        ("No item of `users[0:2]` has a `hash` key.", "is no dotted path"),
        ("\n```json\n{\"$..hash\": \"<absent>\"}\n```", "is no dotted path"),
        ("\n```json\n{\"errors\": {}}\n```", "`{}` could mean"),
        ("\n```json\n{\"errors\": {}}\n```\nThe body has no other keys.", FINE),
        ("`errors` is `{}`. `$.users[0].id` is `1`. `users[*]` has no `@odata.id` key.", FINE),
    ];
    assert_rows(&rows, expecting);
}
