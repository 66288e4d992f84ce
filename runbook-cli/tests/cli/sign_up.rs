//! Fresh users for each pass, and the names by which steps speak of them.

use runbook_tests::{Mock, reply, step};
use serde_json::{Value, json};

use crate::sign_in::run_with;
use crate::{assert_cells, block, setup_bullet};

fn fresh_users() -> Value {
    let (email, password) = ("<account>-<unique>@example.test", "zq9-<unique>");
    let user = json!({ "username": "<account>-<unique>", "email": email, "pw": password, "kind": "<account>" });
    json!({ "*": {
        "signUp": { "request": "POST /users", "json": { "user": user }, "keep": { "id": "user.id" } },
        "login": "POST /login",
        "json": { "email": email, "pw": password },
        "token": "token",
    } })
}

/// A token is its user's address with `+token` after it, and a profile says who asks.
fn server() -> Mock {
    Mock::new(|seen| {
        let body: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        let answer = match seen.line.as_str() {
            "POST /users" => json!({ "user": { "id": body["user"]["kind"].to_string().len() } }),
            "POST /login" => {
                json!({ "token": format!("{}+token", body["email"].as_str().unwrap()) })
            }
            _ => json!({ "id": 99, "asks": seen.header("authorization"), "sent": body }),
        };
        reply(200, answer.to_string())
    })
}

#[test]
fn a_step_names_its_own_account_and_another_that_has_sent_nothing() {
    let mock = server();
    let expected =
        block(r#"{ "id": "<id of order>", "asks": "Bearer <my email>+token", "sent": [8] }"#);
    let text = step(
        "S01",
        "PUT /follow/<username of viewer>\n\n[\"<id of viewer>\"]",
        &format!("200.\n\n{expected}"),
    ) + &step(
        "S02 Parents: S01",
        "GET /orders/<id of order>",
        "200. `asks` is `<email of viewer>`.",
    );
    let output = run_with(fresh_users(), "admin", &text, &mock);
    assert_cells(
        output.shows("<email of viewer> = \\\"viewer-").hides("zq9"),
        &["passed", "failed"],
    );
    let lines = mock.lines();
    assert_eq!(lines[..4], ["POST /users", "POST /login"].repeat(2));
    assert!(
        lines[4].starts_with("PUT /follow/viewer-") && lines[5] == "GET /orders/99",
        "{lines:?}"
    );
}

#[test]
fn anonymous_has_no_values_of_its_own_to_capture() {
    let text = step("S01", "GET /", "200. `id` is `<my id>`. `id` is `<my id>`.");
    let output = run_with(fresh_users(), "anonymous", &text, &server());
    assert_cells(&output, &["blocked: `<my id>` has no value"]);
}

#[test]
fn a_sign_up_that_fails_blocks_the_cell_and_sends_no_login() {
    for (status, body, why) in
        [(422, "", "returned 422"), (201, r#"{"t":"zq9-live"}"#, "gave no value at `user.id`")]
    {
        let mock = Mock::new(move |_| reply(status, body));
        let output = run_with(fresh_users(), "admin", &step("S01", "GET /", "200."), &mock);
        let expected = format!("blocked: admin cannot sign in: its sign-up: POST /users {why}");
        assert_cells(output.hides("zq9"), &[&expected]);
        assert_eq!(mock.lines(), ["POST /users"]);
    }
}

#[test]
fn a_step_may_send_a_token_that_it_captured() {
    let mock = server();
    let login = "POST /login\n\n{ \"email\": \"new-<my email>\" }";
    let text = format!(
        "## Preconditions\n\n{}## Steps\n\n",
        setup_bullet("Sign in anew:", login, r#"{ "token": "<token>" }"#)
    ) + &step(
        "S01",
        "GET /me\nAuthorization: Token <token>",
        "200. `asks` is `Token new-<my email>+token`.",
    );
    assert_cells(&run_with(fresh_users(), "admin, viewer", &text, &mock), &["passed", "passed"]);
}

#[test]
fn a_sign_up_may_insist_on_its_status() {
    for (status, cell) in [(200, "passed"), (201, "blocked")] {
        let mut sign_in = fresh_users();
        sign_in["*"]["signUp"]["status"] = status.into();
        assert_cells(
            &run_with(sign_in, "admin", &step("S01", "GET /", "200."), &server()),
            &[cell],
        );
    }
}
