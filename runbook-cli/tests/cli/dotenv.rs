//! A dotenv file that also belongs to the app.

use runbook_tests::{Folder, Mock, Run, reply, step};
use serde_json::json;

use crate::{PROGRAM, run_in};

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
        project(b"# caf\xe9\nDEBUG\nDB_PASSWORD='zq9-open\nURL=${A}\nSHOP_TOKEN=ab$c123\n");
    let mock = Mock::new(|_| reply(200, ""));
    run_in(&folder, &mock, &[]).succeeded().hides(".env.local");
    assert_eq!(mock.seen()[0].header("authorization"), Some("Bearer ab$c123"));
    let failing = Mock::new(|_| reply(500, "saw zq9-open"));
    run_in(&folder, &failing, &[]).exited(1).shows("saw ***").hides("zq9");
}

#[test]
fn a_value_that_the_app_would_expand_is_not_sent() {
    let (folder, mock) =
        (project(b"BASE=a\nSHOP_TOKEN=zq9${BASE}\n"), Mock::new(|_| reply(200, "")));
    run_in(&folder, &mock, &[])
        .exited(1)
        .shows(".env.local:2: SHOP_TOKEN refers to a variable")
        .shows("write SHOP_TOKEN='the value itself'")
        .hides("zq9");
    assert!(mock.seen().is_empty());
}

#[test]
fn a_variable_of_the_environment_is_a_name_once_the_config_lists_it() {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /<TENANT>", "200."));
    let run = || {
        let mut command = folder.command(PROGRAM);
        command.args(["run", "--base-url", &mock.url]).env("TENANT", "acme").run()
    };
    run().exited(1).shows(r#"add `"TENANT": { "env": "TENANT" }` to `harness.values`"#);
    folder.configure(json!({ "values": { "TENANT": { "env": "TENANT" } } }));
    run().succeeded();
    assert_eq!(mock.lines(), ["GET /acme"]);
}
