//! No file says "passed" after a run that did not.

use std::process::{Child, Command, Stdio};

use runbook_tests::{Folder, Mock, Output, Run, reply, step, wait_until};
use serde_json::json;

use crate::{PROGRAM, run_in, runbook, setup_bullet};

const FLOW: &str = ".runbooks/junit/shop.flow.xml";
const OTHER: &str = ".runbooks/junit/shop.other.xml";

/// Two runbooks, after a run and a report in which both passed.
fn green_shop() -> (Folder, Mock) {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    let cleanup = setup_bullet("Wipe:", "DELETE /all", "");
    let body = step("S01", "GET /", "200.") + "## Cleanup\n\n" + &cleanup;
    folder.runbook("shop.flow", "roles: [admin]", &body);
    folder.runbook("shop.other", "roles: [admin]", &body);
    run_in(&folder, &mock, &["--junit", "all.xml"]).succeeded();
    runbook(&folder, &["report"]).succeeded();
    assert_eq!(green_files(&folder), [FLOW, OTHER, "all.xml"]);
    (folder, mock)
}

fn green_files(folder: &Folder) -> Vec<&'static str> {
    let is_green = |path: &&str| {
        folder.path(path).exists()
            && folder.read(path).contains(r#"failures="0" errors="0""#)
            && !folder.read(path).contains("<error")
    };
    [FLOW, OTHER, "all.xml"].into_iter().filter(is_green).collect()
}

/// Starts a run of `shop.flow`, and waits for its request, which is answered late.
fn start_slow_run(mut command: Command, delay: u64) -> (Child, Mock) {
    let mock =
        Mock::new(move |seen| reply(200, "").after(if seen.line == "GET /" { delay } else { 0 }));
    command.args(["run", "shop.flow", "--junit", "all.xml", "--base-url", &mock.url]);
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| !mock.lines().is_empty());
    (child, mock)
}

#[test]
fn a_killed_run_leaves_nothing_green_of_its_runbooks() {
    let (folder, _) = green_shop();
    let (mut child, _) = start_slow_run(folder.command(PROGRAM), 60_000);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(green_files(&folder), [OTHER]);
    for arguments in [&["record"][..], &["report"], &["record", ".runbooks"]] {
        runbook(&folder, arguments).exited(2).shows("a run of shop.flow did not end");
    }
    assert!(!folder.path(".runbooks/report.html").exists());
}

#[test]
fn a_refused_run_leaves_nothing_green() {
    let refuse = |arguments: &[&str], switch: &str, harness, left: &[&str]| {
        let (folder, mock) = green_shop();
        let mut command = folder.configure(harness).command(PROGRAM);
        command.arg("run").args(arguments).args(["--junit=all.xml", "--base-url", &mock.url]);
        command.env("RUNBOOKS_RECORD", switch).run().exited(2);
        assert_eq!(green_files(&folder), left, "{arguments:?}");
        runbook(folder.configure(json!({})), &["record"]).exited(2).shows("was refused");
    };
    refuse(&[], "", json!({ "timeoutSecs": 5 }), &[]);
    refuse(&[], "maybe", json!({}), &[]);
    refuse(&["--jobs", "0"], "", json!({}), &[]);
    refuse(&["shop.flwo"], "", json!({}), &[]);
    refuse(&["shop.flow", "--role", "amdin"], "", json!({}), &[OTHER]);
}

#[test]
fn a_deleted_runbook_loses_its_junit_file() {
    let (folder, mock) = green_shop();
    std::fs::remove_file(folder.path("docs/runbooks/shop/flow.md")).unwrap();
    run_in(&folder, &mock, &["shop.other"]).succeeded();
    assert_eq!(folder.files(".runbooks/junit"), ["shop.other.xml"]);
}

#[test]
fn blocked_cells_are_skipped_and_make_one_error() {
    let (folder, mock) = green_shop();
    let mut command = folder.command(PROGRAM);
    command.args(["run", "--junit", "all.xml", "--base-url", &mock.url]);
    command.env_remove("ADMIN_TOKEN").run().exited(1);
    for (file, skipped) in [(FLOW, 1), ("all.xml", 2)] {
        let counts = ["<skipped", "<error"].map(|tag| folder.read(file).matches(tag).count());
        assert_eq!(counts, [skipped, 1]);
        let read = runbook(&folder, &["junit", "shop.flow", "--file", file, "--json"]).json();
        assert_eq!(read["cells"][0]["state"], "blocked");
    }
}

#[test]
fn nothing_says_passed_after_a_failed_cleanup() {
    let (folder, _) = green_shop();
    let mock = Mock::new(|seen| reply(if seen.line == "GET /" { 200 } else { 500 }, ""));
    run_in(&folder, &mock, &[]).exited(1).shows("failed: 2 cells").shows("failed  shop.flow");
    let json = run_in(&folder, &mock, &["--json", "--record", "--junit", "all.xml"]).json();
    assert_eq!([&json["result"], &json["runbooks"][0]["result"]], ["failed"; 2]);
    assert!(green_files(&folder).is_empty());
    for pruned in ["docs/runbooks/_runs", ".runbooks"] {
        std::fs::remove_dir_all(folder.path(pruned)).unwrap();
        runbook(&folder, &["status"]).exited(1).shows("Cleanup failed").hides("passed");
        runbook(&folder, &["report"]).succeeded();
        assert!(!folder.read(".runbooks/report.html").contains("badge passed"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hangup_runs_cleanup_and_does_not_stop_nohup() {
    let (folder, _) = green_shop();
    let hang_up = |launcher: &[&str], delay| {
        let mut command = folder.command("env");
        command.args(launcher).arg(PROGRAM);
        let (mut child, mock) = start_slow_run(command, delay);
        folder.command("sh").args(["-c", &format!("kill -HUP {}", child.id())]).run().succeeded();
        let code = child.wait().unwrap().code();
        assert_eq!(mock.lines(), ["GET /", "DELETE /all"]);
        (code, green_files(&folder).len())
    };
    assert_eq!(hang_up(&["--default-signal=HUP"], 60_000), (Some(130), 1));
    assert_eq!(hang_up(&["nohup"], 1000), (Some(0), 3));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_is_no_success() {
    let (folder, mock) = green_shop();
    let run = |output: Stdio| -> Output {
        let mut command = folder.command(PROGRAM);
        command.args(["run", "--json", "--base-url", &mock.url]).stdout(output).run()
    };
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    run(full.into()).exited(2).shows("the output could not be written");
    let (_, closed) = std::io::pipe().unwrap();
    run(closed.into()).exited(141).hides("panicked");
}

#[test]
fn a_run_that_could_store_nothing_sends_nothing() {
    let (folder, _) = green_shop();
    std::fs::remove_dir_all(folder.path(".runbooks")).unwrap();
    let mock = Mock::new(|_| reply(200, ""));
    let output = run_in(folder.write(".runbooks", "no folder"), &mock, &["--junit", "all.xml"]);
    output.exited(2).shows("nothing was run");
    assert!(mock.lines().is_empty() && green_files(&folder).is_empty());
}
