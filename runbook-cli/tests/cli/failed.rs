//! `run --failed`.

use std::process::Stdio;

use runbook_tests::{wait_until, workspace};

use crate::*;

fn shop() -> Folder {
    let folder = Folder::project();
    for name in ["a", "b", "c"] {
        let steps = step("S01", &format!("GET /{name}/1"), "200.")
            + &step("S02 Parents: S01", &format!("GET /{name}/2"), "200.");
        let cleanup = setup_bullet("Wipe:", &format!("DELETE /{name}"), "");
        let body = format!("{steps}## Cleanup\n\n{cleanup}");
        folder.runbook(&format!("shop.{name}"), "roles: [admin, viewer]", &body);
    }
    folder
}

/// Each of `broken` is a request line and its role, or the start of that.
fn server(broken: &'static [&str]) -> Mock {
    Mock::new(move |seen| {
        let request = format!("{} {}", seen.line, seen.who());
        reply(if broken.iter().any(|start| request.starts_with(start)) { 500 } else { 200 }, "")
    })
}

/// The cells that `--failed` runs against a sound server.
#[track_caller]
fn rerun(folder: &Folder) -> Vec<String> {
    let json = run_in(folder, &server(&[]), &["--failed", "--json"]).succeeded().json();
    let mut names = Vec::new();
    for runbook in json["runbooks"].as_array().unwrap() {
        for cell in runbook["cells"].as_array().unwrap() {
            let words = [&runbook["id"], &cell["step"], &cell["role"]];
            names.push(words.map(|word| word.as_str().unwrap()).join(" "));
        }
    }
    names
}

fn whole(id: &str) -> [String; 4] {
    ["S01 admin", "S02 admin", "S01 viewer", "S02 viewer"].map(|cell| format!("{id} {cell}"))
}

#[test]
fn a_failure_stays_until_that_cell_passes_however_many_runs_come_between() {
    let folder = shop();
    run_in(&folder, &server(&["GET /a/2", "GET /b/1 viewer"]), &[]).exited(1);
    let sound = server(&[]);
    run_in(&folder, &sound, &["shop.a"]).succeeded();
    run_in(&folder, &sound, &["shop.b", "--role", "nobody"]).exited(2);
    for _ in 0..22 {
        run_in(&folder, &sound, &["shop.b", "--role", "admin"]).succeeded();
    }
    assert_eq!(folder.files(".runbooks/runs").len(), 20);
    assert_eq!(rerun(&folder), ["shop.b S01 viewer", "shop.b S02 viewer"]);
    assert!(rerun(&folder).is_empty());
}

#[test]
fn blocked_cells_and_a_failed_cleanup_did_not_pass() {
    let folder = shop();
    run_in(&folder, &server(&["DELETE /c"]), &[]).exited(1);
    assert_eq!(rerun(&folder), whole("shop.c"));
    folder.runbook("shop.d", "roles: [admin, viewer]", &step("S01", "GET /d", "200."));
    let mut command = folder.command(PROGRAM);
    command.args(["run", "shop.d", "--base-url", &server(&[]).url]).env_remove("VIEWER_TOKEN");
    command.run().exited(1);
    assert_eq!(rerun(&folder), ["shop.d S01 viewer"]);
}

#[test]
fn a_runbook_that_was_invalid_or_is_edited_after_a_failure_runs_whole() {
    let (folder, file) = (shop(), "docs/runbooks/shop/a.md");
    run_in(folder.edit(file, "Parents: S01", "Parents: S09"), &server(&[]), &[]).exited(1);
    run_in(&folder, &server(&[]), &["--failed"]).exited(1).shows("1 invalid runbook");
    assert_eq!(rerun(folder.edit(file, "Parents: S09", "Parents: S01")), whole("shop.a"));

    run_in(&folder, &server(&["GET /a/2 admin"]), &[]).exited(1);
    let cells = rerun(folder.edit(file, "### S02", "### S03"));
    assert_eq!(cells, whole("shop.a").map(|cell| cell.replace("S02", "S03")));
    assert!(rerun(folder.edit(file, "A flow", "The flow")).is_empty());
}

#[cfg(unix)]
#[test]
fn a_run_that_was_killed_or_interrupted_did_not_pass() {
    for signal in ["KILL", "INT"] {
        let folder = shop();
        run_in(&folder, &server(&[]), &[]).succeeded();
        let slow = Mock::new(|seen| {
            reply(200, "").after(if seen.line == "GET /b/2" { 60_000 } else { 0 })
        });
        let mut command = folder.command(PROGRAM);
        command.args(["run", "shop.b", "--base-url", &slow.url]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| slow.lines().iter().any(|line| line == "GET /b/2"));
        let kill = format!("kill -{signal} {}", child.id());
        folder.command("sh").args(["-c", &kill]).run().succeeded();
        child.wait().unwrap();
        run_in(&folder, &server(&[]), &["shop.b", "--role", "admin"]).succeeded();
        assert_eq!(rerun(&folder), ["shop.b S01 viewer", "shop.b S02 viewer"], "{signal}");
    }
}

#[test]
fn a_run_of_nothing_says_so_and_leaves_nothing_green() {
    let (folder, mock) = (shop(), server(&[]));
    for _ in 0..2 {
        run_in(&folder, &mock, &["--failed"]).exited(2).shows("there is no earlier run");
    }
    run_in(&folder, &mock, &["--junit", "all.xml"]).succeeded();
    let sent = mock.lines().len();
    let output = run_in(&folder, &mock, &["--failed", "--junit", "all.xml", "--record"]);
    output.succeeded().shows("nothing was run").hides("passed:");
    assert!(run_in(&folder, &mock, &["--failed", "--json"]).json()["result"].is_null());
    assert!(mock.lines().len() == sent && !folder.path("all.xml").exists());
    runbook(&folder, &["record"]).exited(2).shows("there is no run of a runbook");
    assert!(!folder.read("docs/runbooks/shop/a.md").contains("last_run"));
    run_in(&folder, &mock, &["--failed", "--shard", "1/2"]).exited(2).shows("leave out --shard");
}

#[test]
fn what_the_first_version_kept_is_read_and_a_newer_one_is_refused() {
    let (folder, kept) = (shop(), ".runbooks/not-passed.json");
    let sample = workspace().join("tests/stored/not-passed-1/not-passed.json");
    folder.write(kept, std::fs::read(sample).unwrap());
    assert_eq!(rerun(&folder), whole("shop.a")[1..]);
    folder.edit(kept, r#""version":1"#, r#""version":2"#);
    run_in(&folder, &server(&[]), &["--failed"]).exited(2).shows("a newer version");
}
