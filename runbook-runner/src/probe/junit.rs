//! The reports of probes as JUnit XML.

use std::io;
use std::path::Path;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::report::{Finding, Report};
use crate::report::junit::{with_tabs, write_suites};

pub(super) fn write(path: &Path, reports: &[Report]) -> io::Result<()> {
    write_suites(path, reports.iter().map(suite).collect())
}

fn suite(report: &Report) -> TestSuite {
    // Not the runbook's own id, or a reader could take a finding for a cell.
    let name = format!("probes::{}", report.id);
    let mut suite = TestSuite::new(name.as_str());
    let mut add = |test: String, mut status: TestCaseStatus, message: &str, detail: &str| {
        if !message.is_empty() {
            status.set_message(with_tabs(message).replace('\n', "; "));
            status.set_description(with_tabs(detail));
        }
        let mut test = TestCase::new(test, status);
        test.set_classname(name.as_str());
        suite.add_test_case(test);
    };
    let name_of = |finding: &Finding| format!("{}: {}", finding.title(), finding.request);
    for finding in &report.findings {
        let status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        add(name_of(finding), status, &finding.seen, &finding.in_full());
    }
    for finding in report.accepted.iter().chain(&report.unstated) {
        let message = match &finding.reason {
            Some(reason) => format!("accepted: {reason}"),
            None => format!("unstated: {}", finding.seen),
        };
        add(name_of(finding), TestCaseStatus::skipped(), &message, &finding.in_full());
    }
    for gap in &report.skipped {
        let first = gap.probes.first().cloned().unwrap_or_default();
        add(format!("skipped: {first}"), TestCaseStatus::skipped(), &gap.reason, &gap.in_full());
    }
    let gaps = report.not_run.iter().map(|gap| gap.in_full());
    let troubles: Vec<_> = gaps.chain(report.cleanup_failures.iter().cloned()).collect();
    let (status, message) = match report.not_run.first() {
        _ if troubles.is_empty() => (TestCaseStatus::success(), ""),
        gap => (
            TestCaseStatus::non_success(NonSuccessKind::Error),
            gap.map_or("Cleanup failed", |gap| &gap.reason),
        ),
    };
    add("every probe ran, and was cleaned up".into(), status, message, &troubles.join("\n\n"));
    suite
}
