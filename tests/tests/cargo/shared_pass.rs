//! The processes of one pass share one run of it. They are started here as nextest starts them.

use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use runbook_tests::{Folder, Mock, Run, reply, wait_until};
use serde_json::Value;

use crate::libtest::{shop, test};

/// Its S03 is a child of S01, and its S04 a child of S03.
const FLOW: &str = "shop.flow";
const WHOLE: [&str; 6] = ["POST /before", "GET /1", "GET /2", "GET /3", "GET /4", "POST /after"];

fn process(folder: &Folder, mock: &Mock, id: &str, step: u8) -> Command {
    let mut command = test(folder, mock, &["--exact", &format!("{id}::S0{step} Step as admin")]);
    command.env("NEXTEST_RUN_ID", "one");
    command
}

fn spawn(mut command: Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn count(mock: &Mock, line: &str) -> usize {
    mock.lines().iter().filter(|seen| *seen == line).count()
}

/// What each process has stored, less the times.
fn reported(folder: &Folder) -> Vec<Value> {
    let text = folder.read(".runbooks/runs/one.jsonl");
    let mut results = Vec::new();
    for line in text.lines().filter(|line| line.contains("\"cells\"")) {
        let mut result: Value = serde_json::from_str(line).unwrap();
        for list in ["cells", "failedAncestors"] {
            for cell in result[list].as_array_mut().into_iter().flatten() {
                cell["seconds"].take();
                // Each pass draws its own.
                cell.pointer_mut("/observation/names/unique").map(Value::take);
                let detail = cell["detail"].as_str().unwrap_or_default();
                cell["detail"] =
                    detail.lines().filter(|row| !row.starts_with("response")).collect();
            }
        }
        result["time"].take();
        results.push(result);
    }
    results
}

#[test]
fn the_first_test_runs_alone_and_the_second_runs_the_pass_for_the_rest() {
    let (folder, mock) = (Folder::empty(), shop(""));
    for step in 1..=4 {
        process(&folder, &mock, FLOW, step).run().succeeded();
    }
    assert_eq!(mock.lines()[..3], ["POST /before", "GET /1", "POST /after"]);
    assert_eq!(mock.lines()[3..], WHOLE);
    // From now on the first test of a pass runs all of it.
    for step in 1..=4 {
        process(&folder, &mock, "shop.isolated", step).run().succeeded();
    }
    assert_eq!(mock.lines().len(), 9 + 4 * 3);
}

#[test]
fn one_test_of_each_pass_runs_no_later_step() {
    let (folder, mock) = (Folder::empty(), shop(""));
    for id in [FLOW, "shop.isolated"] {
        process(&folder, &mock, id, 1).run().succeeded();
    }
    assert_eq!(mock.lines(), ["POST /before", "GET /1", "POST /after"].repeat(2));
}

#[test]
fn a_step_that_is_filtered_out_fails_nothing_and_is_not_reported() {
    let (folder, mock) = (Folder::empty(), shop("GET /3"));
    for step in [1, 2] {
        process(&folder, &mock, FLOW, step).run().succeeded().hides("S03");
    }
    assert_eq!(count(&mock, "GET /3"), 1);
    for file in [".runbooks/runs/one.jsonl", ".runbooks/junit/shop.flow.xml"] {
        assert!(!folder.read(file).contains("S03"), "{file}");
    }
}

#[test]
fn a_cell_that_is_taken_is_what_its_test_would_report_alone() {
    let (shared, mock) = (Folder::empty(), shop("GET /1"));
    for step in [2, 1, 3] {
        process(&shared, &mock, FLOW, step).run();
    }
    let output = process(&shared, &mock, FLOW, 4).run();
    output.exited(101).shows("blocked by S01, which is failed");
    output.shows("--exact 'shop.flow::S04 Step as admin'");
    output.shows("the test that ran this pass: shop.flow::S01 Step as admin");
    assert_eq!(count(&mock, "POST /before"), 2);
    for (step, taken) in [2, 1, 3, 4].into_iter().zip(reported(&shared)) {
        let alone = Folder::empty();
        process(&alone, &mock, FLOW, step).run();
        assert_eq!([taken], reported(&alone)[..], "S0{step}");
    }
}

#[test]
fn a_retry_runs_anew() {
    let (folder, has_failed) = (Folder::empty(), AtomicBool::new(false));
    let mock = Mock::new(move |seen| {
        let fails = seen.line == "GET /3" && !has_failed.swap(true, Ordering::SeqCst);
        reply(if fails { 500 } else { 200 }, "")
    });
    for step in [1, 2] {
        process(&folder, &mock, FLOW, step).run().succeeded();
    }
    for step in [3, 4] {
        process(&folder, &mock, FLOW, step).run().exited(101).shows("expected 200, got 500");
        process(&folder, &mock, FLOW, step).run().succeeded();
    }
    assert_eq!(count(&mock, "GET /3"), 3);
    assert!(folder.read(".runbooks/junit/shop.flow.xml").contains(r#"errors="0" failures="0""#));
}

/// S02's process is running the pass and hangs in S04, and that of S03 waits for it.
fn hanging_pass() -> (Folder, Mock, Child, Child) {
    let folder = Folder::empty();
    let mock =
        Mock::new(|seen| reply(200, "").after(if seen.line == "GET /4" { 60_000 } else { 0 }));
    process(&folder, &mock, FLOW, 1).run().succeeded();
    let holder = spawn(process(&folder, &mock, FLOW, 2));
    wait_until(|| count(&mock, "GET /4") == 1);
    let waiter = spawn(process(&folder, &mock, FLOW, 3));
    wait_until(|| folder.files(".runbooks/passes").iter().any(|file| file.ends_with("2.tried")));
    (folder, mock, holder, waiter)
}

#[test]
fn after_a_kill_the_other_tests_run_only_up_to_their_own_steps() {
    let (folder, mock, mut holder, mut waiter) = hanging_pass();
    assert_eq!(count(&mock, "GET /3"), 1);
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(waiter.wait().unwrap().success());
    assert_eq!((count(&mock, "GET /3"), count(&mock, "GET /4")), (2, 1));
    let has_error = || folder.read(".runbooks/junit/shop.flow.xml").contains("<error");
    assert!(has_error());
    process(&folder, &mock, FLOW, 2).run().succeeded();
    assert!(!has_error());
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_wait_and_an_interrupted_pass_is_not_shared() {
    let (folder, mock, holder, waiter) = hanging_pass();
    for mut child in [waiter, holder] {
        Command::new("kill").arg(child.id().to_string()).run().succeeded();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    }
    assert_eq!((count(&mock, "POST /before"), count(&mock, "POST /after")), (2, 2));
    assert!(!folder.files(".runbooks/passes").iter().any(|file| file.ends_with(".json")));
}

#[test]
fn a_failed_cleanup_fails_the_test_that_ran_the_pass_and_the_last_one() {
    let (folder, is_due) = (Folder::empty(), AtomicBool::new(false));
    let mock = Mock::new(move |seen| {
        let was_due = is_due.swap(seen.line == "GET /4", Ordering::SeqCst);
        reply(if was_due { 500 } else { 200 }, "")
    });
    process(&folder, &mock, FLOW, 1).run().succeeded();
    // S04 is to blame. It may be filtered out, but its data stays behind all the same.
    process(&folder, &mock, FLOW, 2).run().exited(101).shows("the Cleanup after it failed");
    assert!(folder.read(".runbooks/junit/shop.flow.xml").contains("Cleanup failed"));
    process(&folder, &mock, FLOW, 3).run().succeeded();
    for _try in 0..2 {
        process(&folder, &mock, FLOW, 4).run().exited(101).shows("the Cleanup after it failed");
    }
    assert_eq!(count(&mock, "GET /4"), 2);
}

#[test]
fn another_run_or_round_takes_nothing_and_old_folders_go() {
    let (folder, mock) = (Folder::empty(), shop(""));
    process(&folder, &mock, FLOW, 4).run().succeeded();
    process(&folder, &mock, FLOW, 1).env("NEXTEST_STRESS_CURRENT", "1").run().succeeded();
    for run in 0..9 {
        process(&folder, &mock, FLOW, 1).env("NEXTEST_RUN_ID", run.to_string()).run().succeeded();
    }
    assert_eq!(count(&mock, "GET /1"), 11);
    assert_eq!(std::fs::read_dir(folder.path(".runbooks/passes")).unwrap().count(), 8);
}
