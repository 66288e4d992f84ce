//! `run --waive`.

use crate::*;

fn shop() -> (Folder, Mock) {
    let folder = Folder::project();
    let steps = step("S01", "GET /broken", "200. The carrier is told.")
        + &step("S02 Parents: S01", "GET /2", "200.");
    folder.runbook("shop.flow", "roles: [admin]", &steps);
    folder.runbook("shop.other", "roles: [admin]", &step("S01", "GET /broken", "200."));
    (folder, Mock::new(|seen| reply(if seen.line == "GET /broken" { 500 } else { 200 }, "")))
}

#[test]
fn a_waived_step_runs_and_only_its_result_is_ignored() {
    let (folder, mock) = shop();
    let output = run_in(&folder, &mock, &["--json", "--waive", "shop.flow:s01=it is down, a=b"]);
    assert_cells(output.exited(1), &["waived: it is down, a=b", "passed", "failed"]);
    assert_eq!(mock.lines().iter().filter(|line| *line == "GET /broken").count(), 2);

    run_in(&folder, &mock, &["shop.flow", "--record", "--waive", "S01=<down>"]).succeeded();
    assert!(folder.read("docs/runbooks/shop/flow.md").contains("S01: { admin: waived r1 }"));
    assert!(folder.read(".runbooks/junit/shop.flow.xml").contains("&lt;down&gt;"));
    let output =
        run_in(&folder, &mock, &["shop.flow", "--json", "--waive", "shop.flow::S01,S02=x"]);
    assert_cells(&output, &["waived: x", "waived: x"]);
}

#[test]
fn the_command_to_rerun_a_step_keeps_the_waiver_of_its_parent() {
    let ((folder, _), mock) = (shop(), Mock::new(|_| reply(500, "")));
    let output = run_in(&folder, &mock, &["shop.flow", "--waive", "S01=it is down"]);
    output.exited(1).shows("--step S02 --role admin --waive 'S01=it is down'");
}

#[test]
fn a_waiver_that_fits_no_step_stops_the_run() {
    let (folder, mock) = shop();
    for (waiver, message) in [
        ("shop.flow:S07=x", "shop.flow has no step S07"),
        ("shop.flwo:S01=x", "the run has no `shop.flwo`; did you mean `shop.flow`?"),
        ("S01=x", "the run has 2 runbooks"),
        ("shop.flow:S01", "a waiver needs its reason"),
        ("shop.flow:S01= ", "a waiver needs its reason"),
        ("shop.flow=x", "it must look like"),
    ] {
        run_in(&folder, &mock, &["--waive", waiver]).exited(2).shows(message);
    }
    assert!(mock.lines().is_empty());
}
