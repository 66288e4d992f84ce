//! Set-up, teardown and logs of an in-process app.
#![cfg(unix)]

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Output, Run, wait_until};

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::lifecycle("lifecycle");
    let program = krate.build();
    (krate, program)
});

fn test(folder: &Folder, fault: &str) -> Command {
    let mut command = BUILT.0.run_in(&BUILT.1, folder);
    command.env("FAULT", fault).env("RUNBOOKS_JUNIT", "all.xml");
    command
}

fn count(folder: &Folder, event: &str) -> usize {
    folder.read("events").lines().filter(|line| *line == event).count()
}

#[test]
fn the_run_is_set_up_once_and_no_task_outlives_its_pass() {
    let folder = Folder::empty();
    test(&folder, "").args(["--test-threads", "1"]).run().succeeded().hides("panicked");
    let pass = "app up\ntasks alive: 0\napp down\n";
    assert_eq!(folder.read("events"), format!("run up\n{}run down\n", pass.repeat(8)));
}

#[test]
fn listing_and_an_empty_selection_set_nothing_up() {
    let folder = Folder::empty();
    test(&folder, "").arg("--list").run().succeeded();
    test(&folder, "").arg("no such test").run().succeeded();
    assert!(!folder.path("events").exists());
}

#[test]
fn a_fault_at_any_stage_fails_the_run_and_skips_no_teardown() {
    for fault in ["run up", "app up", "app down", "router", "state", "task", "run down"] {
        let folder = Folder::empty();
        test(&folder, fault).run().exited(101).shows(&format!("{fault} broke"));
        let junit = folder.read("all.xml");
        assert!(junit.contains("<error") && junit.contains(&format!("{fault} broke")), "{junit}");
        assert_eq!(count(&folder, "app down"), count(&folder, "app up"), "{fault}");
        assert!(folder.read("events").ends_with("run down\n"), "{fault}");
    }
}

#[test]
fn ctrl_c_runs_every_teardown() {
    let folder = Folder::empty();
    let mut command = test(&folder, "hang");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| folder.path("events").exists() && count(&folder, "hanging") > 0);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).run().succeeded();
    Output::from(child.wait_with_output().unwrap()).exited(130);
    assert_eq!(count(&folder, "app down"), count(&folder, "app up"));
    assert!(folder.read("events").ends_with("run down\n"));
}

#[test]
fn an_app_may_bind_its_own_port() {
    test(&Folder::empty(), "").env("OWN_PORT", "0").run().succeeded().shows("16 passed");
}

#[test]
fn a_failure_shows_the_events_of_its_own_app_and_step_alone() {
    let folder = Folder::empty();
    let output = test(&folder, "query").run();
    for text in [&output.exited(101).stdout, &folder.read("all.xml")] {
        assert!(text.contains("no table `orders` at postgres://app:***@db/shop"), "{text}");
        assert_eq!(text.matches("looking for").count(), 1, "{text}");
        assert!(text.contains("looking for 7") && text.contains("SELECT * FROM orders"), "{text}");
    }
    output.hides("hunter2");
}

#[test]
fn a_panic_that_fails_no_cell_is_a_warning() {
    let output = test(&Folder::empty(), "background").arg("flow-3").run();
    output.succeeded().shows("warning: shop.flow-3::S01 Step: a task of the app panicked at");
}
