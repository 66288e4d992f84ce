//! `examples/kinto` against the real server, which its `serve.sh` installs from PyPI.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use runbook_tests::{Crate, Run, States, command_program, from_junit, same_everywhere, states};

fn expected(krate: &Crate) -> States {
    let expected: States = serde_json::from_str(&krate.read("expected.json")).unwrap();
    assert_eq!(expected.len(), 192);
    expected
}

#[test]
fn every_cell_ends_in_its_true_state_three_times_in_a_row() {
    let krate = Crate::kinto("kinto-states");
    let retire = krate.read("docs/runbooks/articles/retire-article.md");
    let line = 1 + retire.lines().position(|line| line == "Expected: 204.").unwrap();
    for arguments in [&["test"][..], &["test", "--", "--test-threads=1"]] {
        for _ in 0..3 {
            let output = krate.cargo(arguments).run();
            assert_eq!(states(output.exited(101)), expected(&krate));
            output
                .shows("status: expected 204, got 200")
                .shows(&format!("retire-article.md:{line}:11"))
                .hides("Cleanup");
        }
    }
}

#[test]
fn no_runbook_needs_code() {
    let (krate, program) = (Crate::kinto("kinto-no-code"), command_program());
    krate.command(&program).args(["run", "--junit", "all.xml"]).run().exited(1);
    assert_eq!(from_junit(&krate, &program, "all.xml"), expected(&krate));
}

#[test]
fn probes_find_nothing_and_name_what_the_wrong_step_keeps_from_running() {
    let (krate, program) = (Crate::kinto("kinto-probes"), command_program());
    let report = krate.command(&program).args(["probe", "--json"]).run().exited(1).json();
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!(report["cleanupFailures"], serde_json::json!([]));
    assert!(report["probes"].as_u64().unwrap() > 100);
    let not_run = report["notRun"].as_array().unwrap();
    assert_eq!(not_run.len(), 1, "{not_run:?}");
    assert_eq!(not_run[0]["reason"], "status: expected 204, got 200");
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// One server for all, as nextest would start one for each test.
#[test]
fn the_states_are_the_same_under_nextest_and_in_partitions() {
    let krate = Crate::kinto("kinto-nextest");
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut serve = krate.command("bash");
    let mut server = Server(
        serve
            .args(["serve.sh", &address.port().to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "serve.sh ended");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert_eq!(
        same_everywhere(&krate, &[("RUNBOOKS_BASE_URL", &format!("http://{address}"))]),
        expected(&krate)
    );
}
