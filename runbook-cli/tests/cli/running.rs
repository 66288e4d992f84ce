//! What `runbook run` selects, in which order, and how it ends.

use runbook_tests::{Folder, Mock, Run, reply, step};
use serde_json::json;

use crate::{PROGRAM, run_in, runbook};

fn shop() -> Folder {
    let folder = Folder::project();
    let cases = "## Preconditions\n\n- Cases:\n  - own: Note: seeded.\n  - foreign: Note: seeded.\n\n## Steps\n\n";
    let steps = step("S01", "GET /a/<role>/<case>", "200.\n- viewer in own: allowed.")
        + &step("S02", "GET /b/<role>/<case>", "200.");
    folder.runbook(
        "shop.owned",
        "feature: owned\nroles: [admin, viewer]",
        &(cases.to_owned() + &steps),
    );
    folder.runbook(
        "shop.urgent",
        "tags: [critical]\nroles: [admin]",
        &step("S01", "GET /urgent", "200."),
    );
    folder.runbook("shop.retired", "roles: [admin]", &step("S01", "GET /retired", "200."));
    folder.edit("docs/runbooks/shop/retired.md", "draft", "deprecated");
    folder
}

fn sent(arguments: &[&str]) -> String {
    let mock = Mock::new(|_| reply(200, ""));
    run_in(&shop(), &mock, &[arguments, &["-j1"]].concat()).succeeded();
    mock.lines().join(" ").replace("GET ", "")
}

#[test]
fn critical_runbooks_run_first_and_filters_narrow() {
    assert_eq!(sent(&["--step", "s01"]), "/urgent /a/admin/own /a/viewer/own /a/viewer/foreign");
    assert_eq!(sent(&["--tag", "critical"]), "/urgent");
    assert_eq!(sent(&["--case", "foreign", "--step", "S01"]), "/a/admin/foreign /a/viewer/foreign");
    assert_eq!(sent(&["shop", "--tag", "critical"]), "/urgent");
    assert_eq!(sent(&["shop.retired"]), "/retired");
    assert_eq!(sent(&["docs/runbooks/shop/urgent.md"]), "/urgent");
    assert_eq!(
        sent(&["shop.o*", "--role", "viewer", "--case", "foreign", "--step", "S02"]),
        "/a/viewer/foreign /b/viewer/foreign"
    );
    assert_eq!(sent(&["--shard", "2/2", "--step", "S01"]), "/a/admin/own /a/viewer/foreign");
}

#[test]
fn a_filter_that_selects_nothing_is_an_error() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    for arguments in [
        &["--role", "admin,veiwer"][..],
        &["--step", "S09"],
        &["--tag", "slow"],
        &["--case", "mine"],
        &["stock.*"],
        &["--shard", "3/2"],
        &["--jobs", "0"],
    ] {
        run_in(&folder, &mock, arguments).exited(2);
    }
    runbook(&Folder::project(), &["run"]).exited(2).shows("nothing to run in docs/runbooks");
    assert!(mock.lines().is_empty());
}

#[test]
fn an_invalid_runbook_fails_the_run_but_stops_no_other() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    folder.runbook("shop.broken", "tags: [a", "");
    let output = run_in(&folder, &mock, &["--tag", "critical", "--json", "--junit", "out.xml"]);
    let json = output.exited(1).shows("never closed").json();
    assert_eq!(
        [&json["result"], &json["runbooks"][0]["result"], &json["runbooks"][1]["result"]],
        ["failed", "passed", "invalid"]
    );
    assert!(folder.read("out.xml").contains("<error message=\"the runbook is invalid\""));
    runbook(&folder, &["record"]).exited(1).shows("could not read shop.broken");
}

#[test]
fn the_rerun_line_runs_the_failed_cell() {
    let (folder, mock) = (
        shop(),
        Mock::new(|seen| reply(if seen.line == "GET /b/viewer/foreign" { 500 } else { 200 }, "")),
    );
    let output = run_in(&folder, &mock, &[]);
    output
        .exited(1)
        .shows("passed  shop.urgent as admin")
        .shows("failed: 7 cells in ")
        .hides("\u{1b}");
    let line =
        output.stdout.lines().find_map(|line| line.strip_prefix("rerun    runbook ")).unwrap();
    runbook(&folder, &line.split(' ').collect::<Vec<_>>()).exited(1).shows("failed: 1 cell in ");
}

#[test]
fn junit_overwrites_no_other_file() {
    let (folder, path) = (shop(), "docs/runbooks/shop/urgent.md");
    let before = folder.read(path);
    run_in(&folder, &Mock::new(|_| reply(200, "")), &["--junit", path])
        .exited(2)
        .shows("this is not a JUnit file");
    assert_eq!(folder.read(path), before);
}

#[test]
fn what_blocks_many_cells_is_explained_once() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    let output = folder
        .command(PROGRAM)
        .args(["run", "--base-url", &mock.url])
        .env_remove("VIEWER_TOKEN")
        .run();
    output.exited(1).shows("4 blocked");
    assert_eq!(
        ["rerun ", "blocked as above: viewer cannot sign in"]
            .map(|text| output.stdout.matches(text).count()),
        [1, 3]
    );
}

#[cfg(unix)]
#[test]
fn an_app_gets_only_the_listed_lines_of_the_dotenv_file() {
    let folder = shop();
    folder.write(".env.local", "GIVEN=a1\nKEPT=b2\n").write("app.sh", "echo \"[$1 $GIVEN $KEPT]\"");
    folder.configure(json!({ "app": { "command": "sh app.sh now", "env": ["GIVEN"] } }));
    runbook(&folder, &["run"]).exited(1).shows("ended before it was ready").shows("[now a1 ]");
}

#[test]
fn a_run_that_ends_early_leaves_no_earlier_junit_file() {
    let (folder, mock) = (shop(), Mock::new(|_| reply(200, "")));
    for (role, is_there) in [("admin", true), ("amdin", false)] {
        let mut command = folder.command(PROGRAM);
        command
            .args(["run", "--base-url", &mock.url, "--role", role])
            .env("RUNBOOKS_JUNIT", "out.xml")
            .run();
        assert_eq!(folder.path("out.xml").exists(), is_there);
    }
}
