//! A dotenv file that also belongs to the app.

use runbook_tests::{Folder, Mock, reply, step};
use serde_json::json;

use crate::run_in;

fn project(dotenv: &[u8]) -> Folder {
    let folder = Folder::project();
    folder
        .configure(json!({ "signIn": { "admin": { "bearerEnv": "SHOP_TOKEN" } } }))
        .runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200."))
        .write(".env.local", dotenv);
    folder
}

#[test]
fn a_line_that_nothing_needs_stops_nothing_and_is_still_masked() {
    let folder =
        project(b"# caf\xe9\nDEBUG\nDB_PASSWORD='zq7-open\nURL=${A}\nSHOP_TOKEN=ab$c123\n");
    let mock = Mock::new(|_| reply(200, ""));
    run_in(&folder, &mock, &[]).succeeded().hides(".env.local");
    assert_eq!(mock.seen()[0].header("authorization"), Some("Bearer ab$c123"));
    let failing = Mock::new(|_| reply(500, "saw zq7-open"));
    run_in(&folder, &failing, &[]).exited(1).shows("saw ***").hides("zq7");
}

#[test]
fn a_value_that_the_app_would_expand_is_not_sent() {
    let (folder, mock) =
        (project(b"BASE=a\nSHOP_TOKEN=zq7${BASE}\n"), Mock::new(|_| reply(200, "")));
    run_in(&folder, &mock, &[])
        .exited(1)
        .shows(".env.local:2: SHOP_TOKEN refers to a variable")
        .shows("write SHOP_TOKEN='the value itself'")
        .hides("zq7");
    assert!(mock.seen().is_empty());
}

#[test]
fn a_ui_account_with_such_a_value_is_not_left_out() {
    let (folder, mock) = (project(b"SHOP_USER=ann\n"), Mock::new(|_| reply(200, "")));
    let path = "docs/runbooks/runbooks.config.json";
    let mut config: serde_json::Value = serde_json::from_str(&folder.read(path)).unwrap();
    config["accounts"] =
        json!({ "admin": { "emailEnv": "SHOP_USER", "passwordEnv": "SHOP_PASS" } });
    folder
        .write(path, config.to_string())
        .runbook("shop.flow", "roles: [admin]", "### S01. Step\n\nExpected: A bell rings.")
        .edit("docs/runbooks/shop/flow.md", "surface: api", "surface: ui");
    run_in(&folder, &mock, &[]).exited(2).shows("no selected role has an account");
    folder.write(".env.local", "SHOP_USER=ann\nSHOP_PASS=${OTHER}\n");
    run_in(&folder, &mock, &["--json"]).exited(1).shows("blocked").hides("no-account");
}
