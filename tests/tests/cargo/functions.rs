//! The tour: what each kind of function is given, and when it runs.

use std::path::PathBuf;
use std::sync::LazyLock;

use runbook_tests::{
    Crate, Folder, Mock, Output, Reply, Run, Seen, reply, states, token, workspace,
};
use serde_json::json;

static TOUR: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::new("tour");
    krate.copy(&workspace().join("tests/tour")).configure(json!({ "signIn": {} }));
    let program = krate.build();
    (krate, program)
});

fn shop(seen: &Seen) -> Reply {
    match (seen.line.as_str(), seen.who()) {
        ("POST /sessions", "anonymous") => {
            let user = if seen.text().contains("admin") { "admin" } else { "viewer" };
            reply(201, json!({ "key": token(user) }).to_string())
        }
        ("POST /shelves", "admin") => reply(201, r#"{"id":"a/b","stock":10}"#),
        ("POST /shelves/a%2Fb/orders", _) if seen.header("x-signature") == Some("1074") => {
            reply(201, json!({ "id": 7, "receipt": "f".repeat(40) }).to_string())
        }
        ("GET /shelves/a%2Fb", "admin") => reply(200, r#"{"stock":7}"#),
        ("GET /audit", "admin") => reply(200, r#"[{"action":"ordered"}]"#),
        ("GET /outbox", "admin") => reply(200, "pick 3 for order 7"),
        ("DELETE /orders/7", "admin") => reply(200, r#"{"refund":1200}"#),
        ("DELETE /orders/7", _) => reply(403, ""),
        ("DELETE /cart" | "DELETE /shelves/a%2Fb", _) => reply(204, ""),
        _ => reply(500, ""),
    }
}

/// The tour against a shop in which one request gets another reply.
fn run(
    line: &'static str,
    status: u16,
    body: &'static str,
    filter: &str,
) -> (Output, Mock, Folder) {
    let mock =
        Mock::new(move |seen| if seen.line == line { reply(status, body) } else { shop(seen) });
    let folder = Folder::empty();
    let output =
        TOUR.0.run_in(&TOUR.1, &folder).arg(filter).env("RUNBOOKS_BASE_URL", &mock.url).run();
    (output, mock, folder)
}

#[test]
fn a_function_cannot_read_a_key_that_the_reply_has_twice() {
    let (output, ..) = run("GET /shelves/a%2Fb", 200, r#"{"stock":9,"stock":7}"#, "as viewer");
    output.shows("the body has the key `stock` twice");
}

#[test]
fn a_body_that_this_build_cannot_decode_names_the_feature() {
    for (header, feature) in [
        ("Content-Encoding: br", "brotli"),
        ("Content-Encoding: zstd", "zstd"),
        ("Content-Type: application/json; charset=utf-16le", "charsets"),
    ] {
        let mock = Mock::new(move |seen| shop(seen).header(header));
        let folder = Folder::empty();
        let output = TOUR.0.run_in(&TOUR.1, &folder).env("RUNBOOKS_BASE_URL", &mock.url).run();
        output.shows(&format!("needs the feature `{feature}` of runbook-harness"));
    }
}

#[test]
fn functions_run_in_order_and_sign_in_once() {
    let (output, mock, _) = run("", 0, "", "as viewer");
    output.succeeded();
    assert_eq!(
        mock.seen().iter().map(|seen| format!("{} {}", seen.who(), seen.line)).collect::<Vec<_>>(),
        [
            "anonymous POST /sessions",
            "admin POST /shelves",
            "anonymous POST /sessions",
            "viewer POST /shelves/a%2Fb/orders",
            "admin GET /shelves/a%2Fb",
            "admin GET /audit",
            "admin GET /outbox",
            "viewer DELETE /orders/7",
            "viewer GET /tracking",
            "viewer DELETE /cart",
            "admin DELETE /shelves/a%2Fb",
        ]
    );
}

#[test]
fn a_waived_step_runs_but_fails_nothing() {
    let (output, _, folder) = run("", 0, "", "");
    output.succeeded().shows("ignored (waived: the sandbox of the carrier is down)");
    assert_eq!(states(&output)["prices_add_up"], "passed");
    let junit = folder.read(".runbooks/junit/shop.place-order.xml");
    assert_eq!(junit.matches("<failure message=\"waived: ").count(), 2, "{junit}");
}

#[test]
fn each_function_can_fail_its_cell() {
    for (line, status, body, shown) in [
        ("GET /shelves/a%2Fb", 200, r#"{"stock":8}"#, "the shelf held 10 before"),
        ("GET /shelves/a%2Fb", 404, "", "GET /shelves/a%2Fb as admin: expected 2xx, got 404"),
        ("GET /audit", 200, r#"[{"action":"none"}]"#, "The audit log says `ordered`"),
        ("GET /outbox", 200, "pick 3 for order <order>", "right: \"pick 3 for order 7\""),
        (
            "POST /shelves/a%2Fb/orders",
            201,
            r#"{"id":7,"receipt":"xyz"}"#,
            "expected <40 hex digits>, got \"xyz\"",
        ),
        (
            "POST /shelves/a%2Fb/orders",
            201,
            r#"{"id":7,"receipt":1}"#,
            "expected <40 hex digits>, got 1",
        ),
    ] {
        let (output, mock, _) = run(line, status, body, "as admin");
        output.exited(101).shows(shown).shows("blocks   S02");
        assert_eq!(
            states(&output).into_values().collect::<Vec<_>>(),
            ["failed", "blocked-by-parent", "waived"]
        );
        assert!(mock.lines().ends_with(&["DELETE /cart".into(), "DELETE /shelves/a%2Fb".into()]));
    }
}

#[test]
fn a_step_by_hand_is_told_its_outcome() {
    let (output, ..) = run("DELETE /orders/7", 200, r#"{"refund":1200}"#, "S02");
    assert_eq!(states(output.exited(101)).into_values().collect::<Vec<_>>(), ["passed", "failed"]);
}

#[test]
fn failed_preconditions_or_sign_in_block_the_pass() {
    for (line, shown) in [
        ("POST /shelves", "Preconditions: POST /shelves as admin"),
        ("POST /sessions", "admin cannot sign in"),
    ] {
        let (output, mock, _) = run(line, 500, "", "as admin");
        output.exited(101).shows(shown);
        assert_eq!(
            states(&output).into_values().collect::<Vec<_>>(),
            ["blocked", "blocked", "waived"]
        );
        assert_eq!(mock.lines().iter().filter(|line| *line == "POST /sessions").count(), 1);
    }
}

#[test]
fn a_failed_cleanup_changes_no_cell_and_skips_nothing_but_fails_the_run() {
    let (output, mock, _) = run("DELETE /cart", 500, "", "as admin");
    output.exited(101).shows("Cleanup: DELETE /cart as admin: expected 2xx, got 500");
    assert_eq!(states(&output).into_values().collect::<Vec<_>>(), ["passed", "passed", "failed"]);
    output.shows("this cell is waived, but the Cleanup after it failed");
    assert_eq!(mock.lines().last().unwrap(), "DELETE /shelves/a%2Fb");
}

#[test]
fn a_token_from_code_is_masked_also_in_a_panic() {
    let (output, _, folder) = run("GET /outbox", 200, "sent with admin-k3y-9f2c", "as admin");
    output.exited(101).shows("left: \"sent with ***\"").hides("k3y-");
    for file in folder.files(".runbooks") {
        assert!(!folder.read(&format!(".runbooks/{file}")).contains("k3y-"), "{file}");
    }
}
