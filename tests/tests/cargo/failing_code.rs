//! However a function goes wrong, the run ends, and not with 0.

use std::path::PathBuf;
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Mock, Output, Run, reply, states, step};

const TESTS: &str = r#"
use runbook_harness::prelude::*;
use std::time::Duration;

#[runbook("shop.flow")]
mod flow {
    use super::*;

    #[preconditions]
    fn count(_: &mut Pass) -> Result<std::rc::Rc<u8>> {
        Ok(1.into())
    }

    #[covers("It goes wrong.")]
    async fn wrong(pass: &Pass) -> Result {
        match std::env::var("HOW")?.as_str() {
            "error" => Err("the ledger is off".into()),
            "blocked" => Err(Error::blocked("no ledger today")),
            "panic" => panic!("the ledger is off"),
            "pending" => std::future::pending().await,
            "blocking" => loop { std::thread::park() },
            "exit" => std::process::exit(0),
            "exit in a task" => Ok(tokio::spawn(async { std::process::exit(0) }).await?),
            _ => pass.as_caller().get("/ledger").status(404).await.map(drop),
        }
    }

    #[covers("The state is there.")]
    fn state(_: &Pass, count: &mut std::rc::Rc<u8>) {
        assert_eq!(**count, 1);
    }
}

#[runbook_harness::test]
fn plain() {
    assert!(std::env::var("HOW").unwrap() != "plain", "the plain test fails");
}

runbook_harness::main!(Harness::new().timeout(Duration::from_secs(1)));
"#;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::new("failing-code");
    let steps = [
        step("S01", "GET /a", "200. It goes wrong."),
        step("S02", "GET /b", "200."),
        step("S03", "GET /c", "200. The state is there."),
    ];
    let cleanup = "## Cleanup\n\n- Wipe:\n\n  ```http\n  DELETE /all\n  ```";
    krate
        .runbook("shop.flow", "roles: [admin]", &(steps.concat() + cleanup))
        .write("tests/runbooks.rs", TESTS);
    let program = krate.build();
    (krate, program)
});

fn run(how: &str) -> (Output, Vec<String>, Mock) {
    let mock = Mock::new(|_| reply(200, ""));
    let output = BUILT
        .0
        .run_in(&BUILT.1, &Folder::empty())
        .env("HOW", how)
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .run();
    let cells = states(&output)
        .into_iter()
        .filter(|(name, _)| name != "plain")
        .map(|(_, state)| state)
        .collect();
    (output, cells, mock)
}

#[test]
fn an_error_a_panic_or_a_timeout_ends_only_its_cell() {
    for (how, state, shown) in [
        ("error", "failed", "the ledger is off"),
        ("blocked", "blocked", "no ledger today"),
        ("panic", "failed", "panicked at tests/runbooks.rs:19"),
        ("pending", "failed", "the function did not end within 2s"),
        ("status", "failed", "GET /ledger as admin: expected 404, got 200"),
    ] {
        let (output, cells, mock) = run(how);
        output.exited(101).shows(shown).shows("| Expected: 200. It goes wrong.");
        assert_eq!(cells, [state, "passed", "passed"], "{how}");
        assert_eq!(mock.lines().last().unwrap(), "DELETE /all");
    }
}

#[test]
fn a_function_that_blocks_for_ever_is_given_up_and_cleanup_still_runs() {
    let (output, cells, mock) = run("blocking");
    output
        .exited(101)
        .shows("the function did not end within 2s")
        .shows("was lost with a function that hung");
    assert_eq!(cells, ["failed", "passed", "blocked"]);
    assert_eq!(mock.lines().last().unwrap(), "DELETE /all");
}

#[cfg(target_os = "linux")]
#[test]
fn exiting_with_zero_does_not_make_the_run_green() {
    for how in ["exit", "exit in a task"] {
        let (output, ..) = run(how);
        assert_ne!(output.shows("told to exit in the middle of the run").code, Some(0));
    }
}

#[test]
fn a_plain_test_can_fail() {
    let (output, ..) = run("plain");
    assert_eq!(states(output.exited(101).shows("the plain test fails"))["plain"], "failed");
}

#[test]
fn cleanup_runs_when_no_one_reads_the_output_any_more() {
    let krate = Crate::new("closed-output");
    krate.write(
        "tests/runbooks.rs",
        "runbook_harness::runbooks!(\"*\");\nrunbook_harness::main!();",
    );
    let cleanup = "## Cleanup\n\n- Remove it:\n\n  ```http\n  DELETE /<role>\n  ```\n";
    krate.runbook(
        "shop.flow",
        "roles: [admin, viewer]",
        &(runbook_tests::step("S01", "GET /<role>", "200.") + cleanup),
    );
    let (reader, writer) = std::io::pipe().unwrap();
    let reader = std::sync::Mutex::new(Some(reader));
    let mock = runbook_tests::Mock::new(move |seen| {
        reader.lock().unwrap().take();
        runbook_tests::reply(200, "").after(if seen.line == "GET /viewer" { 20_000 } else { 0 })
    });
    krate
        .command(krate.build())
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .stdout(writer)
        .run()
        .exited(101);
    assert!(mock.lines().contains(&"DELETE /viewer".into()), "{:?}", mock.lines());
}
