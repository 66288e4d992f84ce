//! What the probes have found.

use maud::{Markup, html};
use runbook_runner::probe::Report;

use crate::output::count;

/// How many probes ran, and what came of them.
pub(super) fn totals(reports: &[Report]) -> String {
    let probes = count(reports.iter().map(|report| report.probes).sum(), "probe");
    let findings = count(reports.iter().map(|report| report.findings.len()).sum(), "finding");
    let is_whole = reports.iter().all(|report| report.not_run.is_empty());
    format!(
        "{probes} with {findings}{}",
        if is_whole { "" } else { ", and some that could not run" }
    )
}

pub(super) fn section(reports: &[Report]) -> Markup {
    html! {
        section #probes {
            h2 { "Probes" }
            p.about { (totals(reports)) }
            @for (heading, text) in reports.iter().flat_map(Report::problems) {
                details open { summary { (heading) } pre { (text) } }
            }
            @for remark in reports.iter().flat_map(Report::remarks) {
                pre { (remark) }
            }
        }
    }
}
