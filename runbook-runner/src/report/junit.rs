//! Results as JUnit XML.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite, XmlString};
use runbook_core::files;
use runbook_format::State;

use crate::results::{CellResult, RunbookResult};

/// The property of a test case that holds a waiver's reason.
pub const WAIVED: &str = "runbook.waived";
/// The property of a test case whose Preconditions failed.
pub const PASS_BLOCKED: &str = "runbook.pass-blocked";

/// The test case whose `<error>` stands for all that no `<failure>` shows. It has no step id.
const RUN_IS_COMPLETE: &str = "the run is complete";

/// Refuses a file that holds something else, as after a forgotten value in `--junit *.md`.
pub(crate) fn check_replaceable(path: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)
            .and_then(|file| file.take(512).read_to_end(&mut start))
            .map_err(files::at(path))?;
    }
    let start = String::from_utf8_lossy(&start);
    if start.trim().is_empty() || start.contains("<testsuite") {
        return Ok(());
    }
    Err(files::at(path)(io::Error::other(
        "this is not a JUnit file, so it is not overwritten; choose another path",
    )))
}

/// Writes one file, with a suite for each runbook. `gaps` say why the results are not all that the
/// run should have given.
pub fn write(path: &Path, results: &[&RunbookResult], gaps: &[String]) -> io::Result<()> {
    let mut suites: Vec<_> = results.iter().copied().map(suite).collect();
    // CI servers count only failures and errors, and a blocked cell is neither.
    let (mut reasons, mut details, mut first_concerned) = (gaps.to_vec(), Vec::new(), None);
    for (index, result) in results.iter().enumerate() {
        for trouble in troubles(result) {
            reasons.push(format!("{}: {trouble}", result.id));
            first_concerned.get_or_insert(index);
        }
        details.extend(result.cleanup_failures.iter().cloned());
    }
    if let Some(first) = reasons.first() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(match reasons.len() {
            1 => first.clone(),
            all => format!("{first}, and {} more", all - 1),
        });
        details.insert(0, reasons.join("\n"));
        status.set_description(with_tabs(&details.join("\n\n")));
        if suites.is_empty() {
            suites.push(TestSuite::new("runbooks"));
        }
        let suite = &mut suites[first_concerned.unwrap_or(0)];
        let mut test = TestCase::new(RUN_IS_COMPLETE, status);
        test.set_classname(suite.name.clone());
        suite.add_test_case(test);
    }
    write_suites(path, suites)
}

pub(crate) fn write_suites(path: &Path, suites: Vec<TestSuite>) -> io::Result<()> {
    let mut report = Report::new("runbooks");
    report.add_test_suites(suites);
    let mut xml = Vec::with_capacity(4096);
    report.serialize(&mut xml).map_err(io::Error::other)?;
    std::fs::write(path, xml).map_err(files::at(path))
}

/// What keeps a runbook from passing, and is no failure of a cell.
fn troubles(result: &RunbookResult) -> Vec<&'static str> {
    let has = |state| result.cells.iter().any(|cell| cell.state == state);
    let mut troubles = Vec::new();
    if result.interrupted {
        troubles.push("the run was interrupted");
    } else if has(State::Blocked) || has(State::BlockedByParent) && !has(State::Failed) {
        troubles.push("cells are blocked");
    }
    if !result.cleanup_failures.is_empty() {
        troubles.push("Cleanup failed");
    }
    troubles
}

fn suite(result: &RunbookResult) -> TestSuite {
    // To make one is slow, since it looks for a terminal's escapes.
    let id = XmlString::new(result.id.as_str());
    let mut suite = TestSuite::new(id.clone());
    let listed = result
        .cells
        .iter()
        .filter(|cell| !matches!(cell.state, State::NotApplicable | State::NoAccount));
    suite.add_test_cases(listed.map(|cell| test_case(&id, cell)));
    suite.set_time(
        Duration::try_from_secs_f64(result.cells.iter().map(|cell| cell.seconds).sum())
            .unwrap_or_default(),
    );
    if let Some(problems) = &result.problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message("the runbook is invalid").set_description(problems);
        suite.add_test_case(
            TestCase::new("the runbook is valid", status).set_classname(result.id.as_str()).clone(),
        );
    }
    suite
}

fn test_case(id: &XmlString, cell: &CellResult) -> TestCase {
    let state = cell.own_state.unwrap_or(cell.state);
    let mut status = match state {
        State::Passed => TestCaseStatus::success(),
        State::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => TestCaseStatus::skipped(),
    };
    if state != State::Passed {
        let label =
            if cell.state == State::Failed { String::new() } else { format!("{}: ", cell.state) };
        status.set_message(format!("{label}{}", with_tabs(&cell.seen).replace('\n', "; ")));
    }
    if !cell.detail.is_empty() {
        status.set_description(with_tabs(&cell.detail));
    }
    let mut test = TestCase::new(&cell.test, status);
    test.set_classname(id.clone())
        .set_time(Duration::try_from_secs_f64(cell.seconds).unwrap_or_default());
    if cell.state == State::Waived {
        test.add_property((WAIVED, cell.seen.as_str()));
    } else if cell.pass_blocked {
        test.add_property((PASS_BLOCKED, "true"));
    }
    let drawings = cell.trajectories.iter().map(|calls| calls.drawing.as_str());
    let out: Vec<&str> = drawings.chain([&*cell.log]).filter(|text| !text.is_empty()).collect();
    if !out.is_empty() {
        test.set_system_out(with_tabs(&out.join("\n\n")));
    }
    test
}

/// quick-junit drops a tab along with the terminal's escapes, which would join two words.
pub(crate) fn with_tabs(text: &str) -> String {
    text.replace('\t', "\\t")
}
