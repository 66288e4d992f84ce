//! A failure shows what the app's command printed meanwhile, and a debugger may hold a request up.
#![cfg(unix)]

use runbook_tests::wait_until;
use serde_json::json;

use crate::*;

/// The command only prints. A mock answers in its place, once the command has started.
const SCRIPT: &str = r#"touch started; echo "booting"
until [ -e asked ]; do sleep 0.01; done
printf '\033[31mERROR\033[0m no table at postgres://app:hunter2-pass@db\n    at query.rs\n' >&2
seq 100; touch printed; sleep 60"#;

#[test]
fn the_output_of_a_command_shows_in_the_cell_that_fails() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let folder = Folder::empty();
    let config = json!({
        "version": 1,
        "stack": "backend",
        "tests": { "api": { "baseUrl": format!("http://127.0.0.1:{port}") } },
        "harness": { "app": { "command": ["sh", "-c", SCRIPT] } },
    });
    folder.write("docs/runbooks/runbooks.config.json", config.to_string());
    folder.runbook("shop.flow", "", &step("S01", "GET /", "200."));
    let (asked, printed) = (folder.path("asked"), folder.path("printed"));
    let output = std::thread::scope(|scope| {
        let running = scope.spawn(|| runbook(&folder, &["run"]));
        wait_until(|| folder.path("started").exists());
        let _mock = Mock::on_port(port, move |_| {
            std::fs::write(&asked, "").unwrap();
            wait_until(|| printed.exists());
            reply(500, "")
        });
        running.join().unwrap()
    });
    output.exited(1).hides("booting").hides("hunter2");
    output.shows("output   ERROR no table at postgres://app:***@db\n             at query.rs\n");
    output.shows("100\n         (72 other lines are left out)");
    assert!(folder.read(".runbooks/junit/shop.flow.xml").contains("ERROR no table"));
}

#[test]
fn a_variable_lifts_the_timeouts() {
    let mock = Mock::new(|_| reply(200, "").after(1300));
    let folder = Folder::project();
    folder.configure(json!({ "timeoutSeconds": 1 }));
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200."));
    for (switch, code) in [("0", 1), ("1", 0)] {
        let mut command = folder.command(PROGRAM);
        command.args(["run", "--base-url", &mock.url]).env("RUNBOOKS_NO_TIMEOUTS", switch);
        command.run().exited(code);
    }
}
