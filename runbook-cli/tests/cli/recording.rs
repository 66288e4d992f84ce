//! Recording from many processes, after the fact, and from shards.

use std::process::Stdio;
use std::time::Duration;

use runbook_tests::{Folder, Mock, reply, step};

use crate::{PROGRAM, run_in, runbook, setup_bullet};

const FILE: &str = "docs/runbooks/shop/flow.md";

fn shop(steps: usize) -> (Folder, Mock) {
    let folder = Folder::project();
    folder.runbook(
        "shop.flow",
        "",
        &(1..=steps).map(|n| step(&format!("S{n:02}"), "GET /", "200.")).collect::<String>(),
    );
    (folder, Mock::new(|_| reply(200, "")))
}

#[test]
fn sixteen_processes_lose_no_cell() {
    let (folder, mock) = shop(16);
    let start = |n: usize| {
        let arguments = ["run", "--record", "--base-url", &mock.url, "--step", &format!("S{n:02}")];
        folder
            .command(PROGRAM)
            .args(arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = (1..=16).map(start).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    let text = folder.read(FILE);
    assert_eq!(
        (text.matches(": passed r").count(), folder.files("docs/runbooks/_runs").len()),
        (48, 16)
    );
    assert!(text.contains("status: active") && text.contains("r16: {"), "{text}");
}

#[test]
fn a_killed_write_leaves_the_old_file_or_the_new() {
    let (folder, mock) = shop(1);
    folder.write(
        FILE,
        folder.read(FILE)
            + "## Not covered\n\n```text\n"
            + &format!("{}\n", "x".repeat(999)).repeat(3000)
            + "```\n",
    );
    run_in(&folder, &mock, &["--record"]).succeeded();
    let old = folder.read(FILE);
    runbook(&folder, &["mark-outdated", "shop.flow", "--write"]).succeeded();
    let new = folder.read(FILE);
    let (temporary, mut caught) = (folder.path("docs/runbooks/shop/.flow.md.tmp"), 0);
    for round in 0..200 {
        let _ = std::fs::remove_file(&temporary);
        folder.write(FILE, &old);
        let mut child = folder
            .command(PROGRAM)
            .args(["mark-outdated", "shop.flow", "--write"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        while !temporary.exists() && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(Duration::from_micros(round % 5 * 300));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!([&old, &new].contains(&&folder.read(FILE)));
        caught += usize::from(temporary.exists());
        if caught == 10 {
            break;
        }
    }
    assert!(caught > 0, "no kill came in the middle of a write");
    runbook(folder.write(FILE, &old), &["mark-outdated", "shop.flow", "--write"]).succeeded();
    assert!(folder.read(FILE) == new && !temporary.exists());
}

#[test]
fn the_newest_run_is_recorded_after_the_fact_unless_the_text_has_changed() {
    let (folder, mock) = shop(1);
    runbook(&folder, &["record"]).exited(2).shows("there is no run");
    run_in(&folder, &Mock::new(|_| reply(500, "")), &[]).exited(1);
    run_in(&folder, &mock, &[]).succeeded();
    let before = folder.read(FILE);
    runbook(folder.edit(FILE, "200.", "201."), &["record"])
        .exited(2)
        .shows("has changed since it ran");
    runbook(folder.write(FILE, before.replace('\n', "\r\n")), &["record"])
        .succeeded()
        .shows("passed, now active");

    let report = folder.files("docs/runbooks/_runs").remove(0);
    folder.edit(FILE, "200.", "201.");
    runbook(&folder, &["last-run", "shop.flow", "--report", &report, "--write"])
        .exited(2)
        .shows("has changed since the run");
}

#[test]
fn a_merge_does_not_promote_on_the_cells_of_another_text() {
    let (folder, mock) = shop(2);
    run_in(&folder, &mock, &["--record", "--step", "S01"]).succeeded();
    folder.write(FILE, folder.read(FILE).replacen("200.", "500.", 1));
    run_in(&folder, &mock, &["--record", "--step", "S02"]).succeeded().hides("now active");
    assert!(folder.read(FILE).contains("S01: { admin: passed r1 outdated,"));
}

#[test]
fn shards_merge_and_a_missing_one_leaves_cells_pending() {
    let (folder, mock) = shop(2);
    folder.runbook("shop.small", "roles: [admin]", &step("S01", "GET /", "200."));
    let shards = ["1/3", "2/3", "3/3"].map(|shard| {
        let copy = Folder::empty();
        // An older run in the same folder must not stand in for a shard.
        run_in(copy.copy(folder.root()), &mock, &[]).succeeded();
        run_in(&copy, &mock, &["--shard", shard]).succeeded();
        copy
    });
    let paths = shards.each_ref().map(|shard| shard.root().to_str().unwrap());
    let record =
        |paths: &[&str]| runbook(&folder, &[&["record", "--junit", "all.xml"], paths].concat());
    record(&paths).succeeded().shows("shop.flow: passed, now active");
    assert_eq!(folder.read(".runbooks/junit/shop.flow.xml").matches("<testcase").count(), 6);

    assert_eq!(folder.read("all.xml").matches("<testcase").count(), 7);

    let output = record(&paths[1..]);
    assert!(folder.read("all.xml").contains("in no shard"));
    output.exited(1).shows("shop.flow: incomplete").shows("shop.small: incomplete");
    assert!(!folder.read("docs/runbooks/shop/small.md").contains("passed"));
    runbook(&folder, &["check"]).succeeded();
    for id in ["shop.flow", "shop.small"] {
        assert!(folder.read(&format!(".runbooks/junit/{id}.xml")).contains("in no shard"));
        let reports = folder.files("docs/runbooks/_runs");
        let newest = reports.iter().rfind(|name| name.contains(id)).unwrap();
        let report = folder.read(&format!("docs/runbooks/_runs/{newest}"));
        for part in ["partial: true", "result: incomplete", "| Step | State |"] {
            assert!(report.contains(part), "{report}");
        }
    }
    assert!(folder.read(FILE).contains("S01: { viewer: passed r1, anonymous: passed r1 }"));

    run_in(shards[0].edit(FILE, "title: A flow", "title: Another"), &mock, &["--shard", "1/3"])
        .succeeded();
    record(&paths).exited(2).shows("the shards ran different versions of shop.flow");
    assert!(!folder.path("all.xml").exists());
    assert!(folder.files(".runbooks/junit").is_empty());
}

#[test]
fn results_that_were_cut_short_are_refused() {
    let (folder, mock) = shop(1);
    run_in(folder.runbook("shop.second", "", &step("S01", "GET /", "200.")), &mock, &[])
        .succeeded();
    let path = format!(".runbooks/runs/{}", folder.files(".runbooks/runs")[0]);
    let text = folder.read(&path);
    for length in [text.len() / 2, text.rfind('\n').unwrap(), text.len() - 5] {
        runbook(folder.write(&path, &text[..length]), &["record"]).exited(2).shows("did not end");
    }
    runbook(folder.write(&path, text.replace("\"version\":2", "\"version\":3")), &["record"])
        .exited(2)
        .shows("a newer version");
}

#[test]
fn an_old_run_undoes_neither_a_newer_failure_nor_a_mark() {
    let (folder, mock) = shop(1);
    run_in(&folder, &mock, &["--record"]).succeeded();
    let green = Folder::empty();
    green.copy(&folder.path(".runbooks"));
    runbook(&folder, &["mark-outdated", "shop.flow", "--write"]).succeeded();
    runbook(&folder, &["record"]).exited(2).shows("has become outdated since this run");
    run_in(&folder, &Mock::new(|_| reply(500, "")), &["--record"]).exited(1);
    runbook(&folder, &["record", green.root().to_str().unwrap()])
        .exited(2)
        .shows("has become failed since this run");
}

#[test]
fn a_comment_inside_last_run_outlives_the_next_recording() {
    let (folder, mock) = shop(1);
    run_in(&folder, &mock, &["--record"]).succeeded();
    folder.edit(
        FILE,
        "  result: passed\n",
        "  # Ran on staging.\n  result: passed   # it's flaky\n",
    );
    run_in(&folder, &mock, &["--record"]).succeeded();
    assert!(
        folder.read(FILE).contains("\n# Ran on staging.\n# it's flaky\nlast_run:\n"),
        "{}",
        folder.read(FILE)
    );
    assert_eq!(runbook(&folder, &["status", "--json"]).json()["runbooks"][0]["outdated"], 0);
}

#[test]
fn no_way_of_recording_promotes_a_draft_whose_cleanup_failed() {
    let (folder, _) = shop(1);
    folder.write(
        FILE,
        folder.read(FILE) + "## Cleanup\n\n" + &setup_bullet("Wipe:", "DELETE /all", ""),
    );
    let mock = Mock::new(|seen| {
        reply(if seen.line == "DELETE /all" && seen.who() == "admin" { 500 } else { 200 }, "")
    });
    run_in(&folder, &mock, &[]).exited(1);
    runbook(&folder, &["record"]).exited(1).shows("recorded shop.flow: failed").shows("Cleanup");
    let report = folder.files("docs/runbooks/_runs").remove(0);
    runbook(
        &folder,
        &["last-run", "shop.flow", "--report", report.trim_end_matches(".md"), "--write"],
    )
    .succeeded();
    run_in(&folder, &mock, &["--role", "viewer", "--record"]).succeeded();
    assert!(folder.read(FILE).contains("status: draft"));
}

#[test]
fn an_edit_makes_what_was_recorded_outdated_at_once() {
    let (folder, mock) = shop(2);
    run_in(&folder, &mock, &["--record"]).succeeded();
    let own = |command| runbook(&folder, &[command, "--json"]).json()["runbooks"][0].clone();
    assert_eq!(
        (own("status")["outdated"].as_u64(), own("list")["outdated"].as_bool()),
        (Some(0), Some(false))
    );
    folder
        .write(FILE, folder.read(FILE).replacen("200.", "418.", 1) + &step("S03", "GET /", "200."));
    assert_eq!(
        (own("status")["outdated"].as_u64(), own("list")["outdated"].as_bool()),
        (Some(6), Some(true))
    );
    assert_eq!([&own("status")["result"], &own("list")["result"]], ["incomplete"; 2]);
}

#[test]
fn a_run_without_functions_does_not_undo_what_one_with_them_proved() {
    let (folder, mock) = shop(1);
    run_in(&folder, &mock, &["--record"]).succeeded();
    let text = folder.edit(FILE, "Expected: 200.", "Expected: 200. A bell rings.").read(FILE);
    run_in(&folder, &mock, &["--record"]).exited(1).shows("did not record shop.flow");
    runbook(&folder, &["record"]).exited(1).shows("did not record shop.flow");
    assert_eq!(folder.read(FILE), text);
}

#[test]
fn the_report_shows_a_result_that_has_no_cells_and_counts_only_its_own_run() {
    let (folder, mock) = shop(1);
    folder.runbook(
        "bank.old",
        "last_run: { date: 2026-01-05, result: failed }",
        &step("S01", "GET /", "200."),
    );
    run_in(&folder, &mock, &["shop.flow"]).succeeded();
    runbook(&folder, &["report"]).succeeded();
    let page = folder.read(".runbooks/report.html");
    assert!(
        page.contains(r#"bank.old</a> <span class="badge failed">"#)
            && page.contains("1 runbook not in this run"),
        "{page}"
    );
}

/// The files under `tests/stored` stay as they are: every later version must open them.
#[test]
fn last_run_a_report_and_results_of_version_1_open() {
    let folder = Folder::empty();
    folder.copy(&runbook_tests::workspace().join("tests/stored/runbooks-1"));
    let states = |json: serde_json::Value| {
        let cells = json["runbooks"][0]["cells"].as_array().unwrap().iter();
        cells
            .map(|cell| format!("{} {}", cell["state"].as_str().unwrap(), cell["outdated"]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let expected = "passed false, failed false, blocked-by-parent false, passed false, not-applicable false, not-applicable false";
    assert_eq!(states(runbook(&folder, &["status", "--json"]).json()), expected);

    let text = folder.read(FILE);
    let never_run = format!(
        "{}{}",
        &text[..text.find("last_run:").unwrap()],
        &text[text.find("\n---\n").unwrap() + 1..]
    );
    let report = folder.files("docs/runbooks/_runs").remove(0);
    runbook(
        folder.write(FILE, &never_run),
        &["last-run", "shop.flow", "--report", report.trim_end_matches(".md"), "--write"],
    )
    .succeeded();
    let written = folder.read(FILE);
    let added = written.find(", digest: ").unwrap()..written.find(" }\n  cells:").unwrap();
    assert_eq!(written.replace(&written[added], ""), text);

    runbook(folder.write(FILE, &never_run), &["record", "results.jsonl"])
        .exited(1)
        .shows("recorded shop.flow: failed");
    assert_eq!(states(runbook(&folder, &["status", "--json"]).json()), expected);
}

#[test]
fn last_run_a_report_and_results_of_version_2_open() {
    let folder = Folder::empty();
    folder.copy(&runbook_tests::workspace().join("tests/stored/runbooks-2"));
    let status = || runbook(&folder, &["status", "--json"]).json()["runbooks"][0].clone();
    let (before, text) = (status(), folder.read(FILE));
    assert_eq!((&before["result"], &before["cleanupFailed"]), (&"failed".into(), &true.into()));
    let report = folder.files("docs/runbooks/_runs").remove(0);
    runbook(&folder, &["last-run", "shop.flow", "--report", &report, "--write"]).succeeded();
    assert_eq!(folder.read(FILE), text);
    runbook(&folder, &["record", "results.jsonl"]).exited(1).shows("recorded shop.flow: failed");
    assert_eq!(status(), before);
}

#[test]
fn outdated_needs_no_report() {
    let (folder, mock) = shop(2);
    run_in(&folder, &mock, &["--record", "--step", "S01"]).succeeded();
    std::fs::remove_dir_all(folder.path("docs/runbooks/_runs")).unwrap();
    let text = folder.read(FILE);
    runbook(&folder, &["mark-outdated", "shop.flow", "--write"]).succeeded();
    runbook(&folder, &["record"]).exited(2).shows("has become outdated");
    folder.write(FILE, text.replacen("200.", "500.", 1));
    assert_eq!(runbook(&folder, &["status", "--json"]).json()["runbooks"][0]["outdated"], 3);
    run_in(&folder, &mock, &["--record", "--step", "S02"]).succeeded().hides("now active");
}

#[test]
fn a_run_that_is_recorded_twice_has_one_report() {
    let (folder, mock) = shop(1);
    run_in(&folder, &mock, &["--record"]).succeeded();
    let text = folder.read(FILE);
    runbook(&folder, &["record"]).succeeded();
    assert_eq!((folder.read(FILE), folder.files("docs/runbooks/_runs").len()), (text, 1));
}

#[test]
fn a_recording_that_could_not_be_read_again_is_refused() {
    let (folder, mock) = shop(1);
    let mut text = folder.read(FILE) + "## Not covered\n\n```text\n";
    text += &("x".repeat((4 << 20) - text.len() - 50) + "\n```\n");
    run_in(folder.write(FILE, &text), &mock, &["--record"]).exited(2).shows("limit of 4 MiB");
    assert!(folder.read(FILE) == text && folder.files("docs/runbooks/_runs").is_empty());
}

#[test]
fn reports_list_the_prose_that_nothing_runs() {
    let (folder, mock) = shop(1);
    let body = format!(
        "## Preconditions\n\n- The shop is\n  <b>open</b>.\n- Note: a remark.\n{}  There is no `ETag` header.\n\n  It is old.\n\n## Steps\n\n{}## Cleanup\n\n- It expires.\n",
        setup_bullet("Seed:", "POST /seed", ""),
        step("S01", "GET /", "200.")
    );
    run_in(folder.runbook("shop.flow", "", &body), &mock, &["--record"]).succeeded();
    let report =
        folder.read(&format!("docs/runbooks/_runs/{}", folder.files("docs/runbooks/_runs")[0]));
    let listed = "## Assumed\n\n- Preconditions: The shop is \\<b\\>open\\</b\\>.\n- Preconditions: It is old.\n- Cleanup: It expires.\n";
    assert!(report.ends_with(listed), "{report}");
    runbook(&folder, &["report"]).succeeded();
    let listed = "<h3>Assumed</h3><ul><li>Preconditions: The shop is &lt;b&gt;open&lt;/b&gt;.</li><li>Preconditions: It is old.</li><li>Cleanup: It expires.</li></ul>";
    assert!(folder.read(".runbooks/report.html").contains(listed));
}

#[test]
fn record_does_not_replace_a_file_that_is_no_junit() {
    let (folder, mock) = shop(1);
    run_in(folder.write("notes.md", "Mine."), &mock, &[]).succeeded();
    runbook(&folder, &["record", "--junit", "notes.md"]).exited(2).shows("notes.md");
    assert_eq!(folder.read("notes.md"), "Mine.");
}
