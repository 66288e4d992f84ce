//! Results as JUnit XML.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use runbook_core::files;
use runbook_format::State;

use crate::results::{CellResult, RunbookResult};

/// The property of a test case that holds a waiver's reason.
pub const WAIVED: &str = "runbook.waived";
/// The property of a test case whose Preconditions failed.
pub const PASS_BLOCKED: &str = "runbook.pass-blocked";

/// Refuses a file that holds something else, as after a forgotten value in `--junit *.md`.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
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
    Err(files::at(path)(io::Error::other("this is no JUnit file, so it is not overwritten")))
}

/// Writes one file, with a suite for each runbook.
pub fn write<'r>(
    path: &Path,
    results: impl IntoIterator<Item = &'r RunbookResult>,
) -> io::Result<()> {
    let mut report = Report::new("runbooks");
    report.add_test_suites(results.into_iter().map(suite));
    let mut xml = Vec::with_capacity(4096);
    report.serialize(&mut xml).map_err(io::Error::other)?;
    std::fs::write(path, xml).map_err(files::at(path))
}

fn suite(result: &RunbookResult) -> TestSuite {
    let mut suite = TestSuite::new(result.id.as_str());
    let listed = result
        .cells
        .iter()
        .filter(|cell| !matches!(cell.state, State::NotApplicable | State::NoAccount));
    suite.add_test_cases(listed.map(|cell| test_case(result, cell)));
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
    if !result.cleanup_failures.is_empty() {
        suite.set_system_err(result.cleanup_failures.join("\n\n"));
    }
    suite
}

fn test_case(result: &RunbookResult, cell: &CellResult) -> TestCase {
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
    test.set_classname(result.id.as_str())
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
fn with_tabs(text: &str) -> String {
    text.replace('\t', "\\t")
}
