//! Pipelines in the report: a trajectory as a tree that folds, and the cases of each unit.

use maud::{Markup, html};
use runbook_pipeline::{Call, Status};
use runbook_runner::results::{CellResult, RunbookResult};
use serde::Deserialize;

use super::state::mark;

pub(super) fn badge(cases: &RunbookResult) -> Markup {
    html! { span class={ "badge " (cases.result().as_str()) } { (cases.result().as_str()) } }
}

pub(super) fn cases(cases: &RunbookResult) -> Markup {
    html! {
        h2 { (cases.id) " " (badge(cases)) }
        @for case in &cases.cells {
            article {
                h3 { (mark(Some(case.state))) " " (case.test) }
                @if !case.seen.is_empty() { pre tabindex="0" { (case.seen) } }
                (trajectories(case))
            }
        }
    }
}

pub(super) fn trajectories(cell: &CellResult) -> Markup {
    html! {
        @for trajectory in &cell.trajectories {
            @match Call::deserialize(&trajectory.root) {
                Ok(root) => ul.calls aria-label="Trajectory" { (call_tree(&root)) },
                Err(_) => pre tabindex="0" { (trajectory.drawing) },
            }
        }
    }
}

fn call_tree(call: &Call) -> Markup {
    let (tone, word) = match call.status {
        Status::Passed => ("passed", "passed"),
        Status::Failed => ("failed", "failed"),
        Status::Cancelled => ("blocked", "cancelled"),
        Status::Unfinished => ("blocked", "unfinished"),
    };
    let texts = [("remark", &call.remark), ("input", &call.input), ("output", &call.output)];
    let texts = texts.into_iter().filter_map(|(what, text)| Some((what, text.as_ref()?)));
    let facts = html! {
        @for (what, text) in texts { dt { (what) } dd { code { (text) } } }
        @for check in call.checks.iter().filter(|check| check.passed) {
            dt { "check" } dd { "✓ " (check.name) }
        }
    };
    let title = html! {
        span class={ "state " (tone) } title=(word) { (call.status.sign()) } " "
        b { (call.label()) } " " span.about { (call.summary()) }
    };
    html! {
        li {
            @if facts.0.is_empty() {
                (title)
            } @else {
                details open[call.remark.is_some()] { summary { (title) } dl { (facts) } }
            }
            @if !call.calls.is_empty() { ul { @for inner in &call.calls { (call_tree(inner)) } } }
        }
    }
}
