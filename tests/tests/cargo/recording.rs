//! `RUNBOOKS_RECORD=1`.

use std::path::PathBuf;
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Mock, Output, Run, reply, runbook, step};

const FILE: &str = "docs/runbooks/shop/flow.md";

/// With a byte order mark, CRLF, a comment and no last line end, none of which may change.
fn text() -> String {
    let steps = step("S01", "GET /1", "200.\n- viewer: denied.")
        + &step("S02 Parents: S01", "GET /2", "200.");
    let text = runbook("shop.flow", "roles: [admin,   viewer]", &steps)
        .replace("draft", "draft  # for now");
    format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))
}

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::new("recording");
    krate.write(FILE, text()).write(
        "tests/runbooks.rs",
        "runbook_harness::runbooks!(\"*\");\nrunbook_harness::main!();",
    );
    let program = krate.build();
    (krate, program)
});

fn project() -> Folder {
    let folder = Folder::project();
    folder.write(FILE, text()).commit();
    folder
}

fn record(folder: &Folder, broken: &'static str, arguments: &[&str]) -> Output {
    let mock = Mock::new(move |seen| match (seen.line.as_str(), seen.who()) {
        (line, _) if line == broken => reply(500, "a | b ``` <b>"),
        (_, "viewer") => reply(403, ""),
        _ if seen.is_made_up() => reply(401, ""),
        _ => reply(200, ""),
    });
    BUILT
        .0
        .run_in(&BUILT.1, folder)
        .args(arguments)
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .env("RUNBOOKS_RECORD", "1")
        .run()
}

#[test]
fn a_green_run_makes_a_draft_active_and_changes_no_other_byte() {
    let folder = project();
    record(&folder, "", &[]).succeeded().shows("recorded shop.flow: passed, now active");
    let [report] = &folder.files("docs/runbooks/_runs")[..] else { panic!("expected one report") };
    let (date, commit) = (&report[..10], folder.git(&["rev-parse", "--short", "HEAD"]));
    let written = folder.read(&format!("docs/runbooks/_runs/{report}"));
    let [digest, ended] = ["digest: \"", "ended: \""]
        .map(|key| written.split_once(key).unwrap().1.split('"').next().unwrap());
    let recorded = format!(
        "status: active  # for now
last_run:
  date: {date}
  oldest: {date}
  commit: \"{commit}\"
  result: passed
  report: _runs/{report}
  runs:
    r1: {{ date: {date}, commit: \"{commit}\", report: _runs/{report}, digest: \"{digest}\", ended: \"{ended}\" }}
  cells:
    S01: {{ admin: passed r1, viewer: passed r1 }}
    S02: {{ admin: passed r1, viewer: not-applicable r1 }}"
    );
    assert_eq!(
        folder.read(FILE),
        text().replace("status: draft  # for now", &recorded.replace('\n', "\r\n"))
    );
    let (stem, hour, minute) = (report.trim_end_matches(".md"), &report[11..13], &report[13..15]);
    assert!(digest.len() == 16 && ended.starts_with(date));
    assert_eq!(
        written,
        format!(
            "---\nrunbook: shop.flow\nrun: {stem}\ndate: {date} {hour}:{minute}\ncommit: \"{commit}\"\nbranch: main\nmode: test
executor: runbook\ndigest: \"{digest}\"\nended: \"{ended}\"\npartial: false\nupstream: live\nroles: [admin, viewer]\ncases: []\nviewports: []\nresult: passed\n---

# Run {stem}

| Step | State | Role | Seen | Evidence |
|---|---|---|---|---|
| S01 | passed | admin | as expected |  |
| S02 | passed | admin | as expected |  |
| S01 | passed | viewer | as expected |  |
| S02 | not-applicable | viewer | S01 is denied for viewer |  |
"
        )
    );
    assert_eq!(
        folder.git(&["status", "--porcelain"]),
        format!("M {FILE}\n?? docs/runbooks/_runs/")
    );
}

#[test]
fn a_failure_keeps_the_draft_and_a_filtered_run_merges() {
    let folder = project();
    record(&folder, "GET /2", &[]).exited(101).shows("recorded shop.flow: failed (");
    assert!(
        folder.read(FILE).contains("status: draft")
            && folder.read(FILE).contains("admin: failed r1")
    );
    let first = format!("docs/runbooks/_runs/{}", folder.files("docs/runbooks/_runs")[0]);
    let report = folder.read(&first);
    assert!(
        report.contains("### S02 as admin\n\n````text\nstatus: expected 200, got 500"),
        "{report}"
    );

    record(&folder, "", &["S02 Step as admin"]).succeeded().shows("passed, now active");
    for part in [
        "mixed: true",
        "S01: { admin: passed r1, viewer: passed r1 }",
        "S02: { admin: passed r2, viewer: not-applicable r1 }",
    ] {
        assert!(folder.read(FILE).contains(part), "{}", folder.read(FILE));
    }
    assert_eq!((folder.files("docs/runbooks/_runs").len(), folder.read(&first)), (2, report));
}

#[test]
fn a_filtered_run_alone_proves_too_little() {
    let folder = project();
    record(&folder, "", &["as admin"]).succeeded().shows("recorded shop.flow: incomplete (");
    assert!(folder.read(FILE).contains("status: draft"));
}

#[test]
fn a_runbook_that_changed_since_the_build_is_not_recorded() {
    let folder = project();
    folder.edit(FILE, "GET /2", "GET /other");
    let before = folder.read(FILE);
    record(&folder, "", &[])
        .exited(101)
        .shows("nothing was recorded: shop.flow has changed since it ran");
    assert!(folder.read(FILE) == before && folder.files("docs/runbooks/_runs").is_empty());
}

#[test]
fn a_merge_records_an_ancestor_that_failed_unselected() {
    let folder = project();
    record(&folder, "", &[]).succeeded();
    record(&folder, "GET /1", &["S02 Step as admin"])
        .exited(101)
        .shows("recorded shop.flow: failed");
    assert!(
        folder.read(FILE).contains("S01: { admin: failed r2, viewer: passed r1 }"),
        "{}",
        folder.read(FILE)
    );
}
