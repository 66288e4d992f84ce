//! The run's set-up happens once under nextest, and is torn down however the run ends.
#![cfg(unix)]

use std::process::{Command, Stdio};

use runbook_tests::{Crate, Output, Run, command_program, wait_until};

fn nextest(krate: &Crate, fault: &str, arguments: &[&str]) -> Command {
    let mut command = krate.cargo(&["nextest", "run", "--test-threads", "3"]);
    krate.write("events", "");
    command.args(arguments).env("FAULT", fault);
    command
}

fn count(krate: &Crate, event: &str) -> usize {
    krate.read("events").lines().filter(|line| *line == event).count()
}

#[track_caller]
fn assert_all_is_torn_down(krate: &Crate) {
    assert_eq!((count(krate, "run up"), count(krate, "run down")), (1, 1));
    assert_eq!(count(krate, "app up"), count(krate, "app down"));
    assert!(krate.read("events").ends_with("run down\n"));
}

#[test]
fn the_set_up_runs_once_and_is_always_torn_down() {
    let krate = Crate::lifecycle("nextest-set-up");
    nextest(&krate, "", &[]).run().succeeded().hides("LEAK");
    assert_all_is_torn_down(&krate);

    nextest(&krate, "run down", &[]).run().exited(100).shows("the run's teardown: run down broke");
    nextest(&krate, "run up", &["--no-fail-fast"]).run().exited(100).shows("16 failed");
    assert_all_is_torn_down(&krate);

    // Here no test knows that it is the last, so the teardown follows nextest's end.
    for (fault, filter, code) in [("", "flow-2", 0), ("state", "flow", 100)] {
        nextest(&krate, fault, &[filter]).run().exited(code);
        wait_until(|| count(&krate, "run down") > 0);
        assert_all_is_torn_down(&krate);
    }

    // If it fails then, only the run's files can say so.
    nextest(&krate, "run down", &["flow-2"]).run().succeeded();
    wait_until(|| krate.read(".runbooks/set-up.log").contains("run down broke"));
    let junit = &krate.files(".runbooks/junit")[0];
    assert!(krate.read(&format!(".runbooks/junit/{junit}")).contains("<error"));
    krate.command(command_program()).arg("record").run().exited(1).shows("run down broke");

    let mut command = nextest(&krate, "hang", &[]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| count(&krate, "hanging") > 0);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).run().succeeded();
    Output::from(child.wait_with_output().unwrap()).exited(100);
    wait_until(|| count(&krate, "run down") > 0);
    assert_all_is_torn_down(&krate);
}
