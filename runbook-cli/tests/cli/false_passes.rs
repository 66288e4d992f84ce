//! Ordinary runbooks that a wrong app must not pass, and honest ones that must stay green.

use runbook_tests::{Seen, token};
use serde_json::json;

use crate::*;

fn is_signed_in(seen: &Seen) -> bool {
    let bearer = |role| format!("Bearer {}", token(role));
    ["admin", "viewer"].map(bearer).iter().any(|it| seen.header("authorization") == Some(it))
}

fn run_as(roles: &str, body: &str, mock: &Mock) -> Output {
    let folder = Folder::project();
    run_in(folder.runbook("shop.flow", &format!("roles: [{roles}]"), body), mock, &["--json"])
}

#[test]
fn a_roles_list_is_not_loosened_into_accepting_the_full_one() {
    let full = r#"{"items":[{"owner":"ann","pay":1},{"owner":"bob","pay":2}]}"#;
    let reduced = r#"{"items":[{"owner":"ann"},{"owner":"bob"}]}"#;
    let without_pay = r#"[{"owner": "ann", "pay": "<absent>"}]"#;
    let rows = [
        ("", "[]", full, "failed"),
        ("", "[]", r#"{"items":[]}"#, "passed"),
        ("`items.0.owner` is `ann`.", "[]", full, "failed"),
        ("", r#"[{"owner": "bob"}]"#, full, "failed"),
        ("", without_pay, full, "failed"),
        ("", without_pay, reduced, "passed"),
        ("The body has no `pay` key.", r#"[{"owner": "ann"}]"#, reduced, "passed"),
    ];
    for (phrase, items, viewer_gets, state) in rows {
        let mock = Mock::new(move |seen| {
            let status = if seen.is_made_up() { 401 } else { 200 };
            reply(status, if seen.who() == "admin" { full } else { viewer_gets })
        });
        let expected = format!(
            "200.\n\n{}`items` may hold other items.\n\n- viewer: partial. {phrase}\n\n  ```json\n  {{\"items\": {items}}}\n  ```",
            block(r#"{"items": [{"owner": "ann", "pay": 1}]}"#)
        );
        let output = run_as("admin, viewer", &step("S01", "GET /items", &expected), &mock);
        assert_cells(&output, &["passed", state]);
    }
}

#[test]
fn set_up_goes_out_as_the_account_that_it_names() {
    let make = setup_bullet("Make:", "POST /shops", "");
    let only_admin = Mock::new(|seen| {
        let sender = if seen.line == "POST /shops" { "admin" } else { "viewer" };
        reply(if seen.who() == sender { 200 } else { 403 }, "")
    });
    let as_viewer = setup_bullet("Look:", "GET /shops", "");
    let unclear = "blocked: it is not clear which account";
    let rows = [
        (format!("As: admin\n\n{make}Then:\n\n{make}"), "passed"),
        (format!("As admin:\n\n{make}{make}Then:\n\n{as_viewer}"), "passed"),
        (format!("- As admin, a shop exists.\n{as_viewer}"), "passed"),
        (setup_bullet("As: admin", "POST /shops", "") + &as_viewer, "passed"),
        (setup_bullet("Make it as admin:", "POST /shops", ""), unclear),
        (setup_bullet("First, as admin, make:", "POST /shops", ""), unclear),
        (format!("Make these as admin:\n\n{make}"), unclear),
    ];
    for (bullets, state) in rows {
        let body =
            format!("## Preconditions\n\n{bullets}## Steps\n\n{}", step("S01", "GET /", "200."));
        assert_cells(&run_as("viewer", &body, &only_admin), &[state]);
    }
}

#[test]
fn an_invented_type_captures_nothing() {
    let twice = |name| block(&format!(r#"{{"a": "<{name}>", "b": "<{name}>"}}"#));
    let body = r#"{"a":"","b":""}"#;
    assert_rows(&[
        (twice("non-empty string"), body, "blocked: `<non-empty string>` is not a type"),
        (twice("positive integer"), body, "blocked: `<positive integer>` is not a type"),
        (twice("order number"), body, "passed"),
    ]);
    let mock = Mock::new(|_| reply(200, r#"{"email":"ann"}"#));
    let make = setup_bullet("Make:", "POST /users", r#"{"email": "<email>"}"#);
    let with = |request| {
        run(
            &format!("## Preconditions\n\n{make}## Steps\n\n{}", step("S01", request, "200.")),
            &mock,
        )
    };
    with("GET /users").exited(1).shows("nothing reads it again");
    assert_cells(&with("GET /users/<email>"), &["passed"]);
}

#[test]
fn a_refusal_may_repeat_what_was_asked_for() {
    let rows = [
        (r#"{"id": 7}"#, r#"{"detail":{"id":7}}"#, "passed"),
        (r#"{"id": 7, "name": "Ann"}"#, r#"{"sent":{"id":7,"name":"Ann"}}"#, "passed"),
        (r#"{"id": 7, "pay": 9}"#, r#"{"id":7,"pay":9}"#, "failed: the refusal contains the data"),
        (
            r#"{"id": 7, "pay": "<number>"}"#,
            r#"{"id":7,"pay":9}"#,
            "failed: the refusal contains the data",
        ),
    ];
    for (common, refusal, state) in rows {
        let mock =
            Mock::new(move |seen| reply(if is_signed_in(seen) { 403 } else { 401 }, refusal));
        let expected = format!("200.\n\n{}- viewer: denied. 403.", block(common));
        let body = step("S01", "PUT /staff/7\n\n{\"name\": \"Ann\"}", &expected);
        let cell = cells(&run_as("admin, viewer", &body, &mock)).pop().unwrap();
        assert!(cell.starts_with(state), "{refusal}: {cell}");
    }
}

#[test]
fn part_of_a_header_captures() {
    let expected = "200. The `Location` header is `/orders/<id>`.\n\nRead-back: `GET /orders/<id>` returns 204.";
    let rows = [
        ("Location: /orders/7", "passed"),
        ("Location: /orders/7/edit", "failed"),
        ("Location: /orders/", "failed"),
        ("Location: /login", "failed"),
    ];
    for (header, state) in rows {
        let mock = Mock::new(move |seen| match seen.line.as_str() {
            "POST /orders" => reply(200, "").header(header),
            line => reply(if line == "GET /orders/7" { 204 } else { 404 }, ""),
        });
        assert_cells(&run(&step("S01", "POST /orders", expected), &mock), &[state]);
    }
}

#[test]
fn a_secret_in_the_place_of_its_variable_is_not_shown() {
    let mock = Mock::new(|_| reply(200, ""));
    for (name, is_shown) in [("hunter2!", false), ("Swordfish", false), ("NO_SUCH_SECRET", true)] {
        let folder = Folder::project();
        let sign_in = json!({ "admin": { "userEnv": "ADMIN_TOKEN", "passwordEnv": name } });
        folder.configure(json!({ "signIn": sign_in }));
        folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200."));
        let output = run_in(&folder, &mock, &[]).all();
        assert!(output.contains("is not set"), "{output}");
        assert_eq!(output.contains(name), is_shown, "{output}");
    }
}

#[test]
fn a_readme_among_the_runbooks_is_told_how_to_hide() {
    let folder = Folder::project();
    folder.write("docs/runbooks/shop/README.md", "# About\n");
    runbook(&folder, &["check"]).exited(1).shows("`_README.md`");
}

#[test]
fn an_absence_at_a_jsonpath_does_not_hold_because_of_a_misspelt_key() {
    let body = r#"{"users":[{"auth":{"hash":"x"}},{"name":"a.b"}],"errors":[]}"#;
    let misspelt = "failed: users[0].auth.hash exists, and the path misses it only by spelling";
    assert_rows(&[
        ("`$.usres[*].auth.hash` does not exist.", body, misspelt),
        ("`$['usres'][*].auth.hash` does not exist.", body, misspelt),
        ("`$..auht.hash` is `<absent>`.", body, misspelt),
        ("`$.users[?@.name == 'a.b'].auth.hash` does not exist.", body, "passed"),
        ("`$.users[*].auth.salt` does not exist.", body, "passed"),
        ("`$.error.code` does not exist.", body, "passed"),
        ("`$.user` does not exist.", body, "passed"),
    ]);
}
