//! `last_run`: the recorded state of each cell.

use chrono::DateTime;
use runbook_core::diagnostic::Diagnostic;
use runbook_core::document::{Field, Problems};
use runbook_core::spelling::suggest;

use crate::findings::Findings;
use crate::syntax::last_run::{LastRun, Proof, Run};
use crate::{Cell, PassKey, StepId};

const KEYS: [&str; 9] =
    ["date", "oldest", "commit", "result", "report", "mixed", "outdated", "runs", "cells"];
const RUN_KEYS: [&str; 6] = ["date", "commit", "report", "digest", "ended", "cleanup"];

pub(super) fn read(field: &Field<'_>, found: &Findings) -> Option<LastRun> {
    if !field.is_set() {
        return None;
    }
    let problems = Problems::default();
    let field = field.reporting_to(&problems);
    let runs = field.get("runs").entries();
    let cells = cells(&field.get("cells"), &runs);
    let is_marked =
        field.get("outdated").as_text().is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let mut last_run = LastRun {
        date: field.get("date").string(),
        oldest: field.get("oldest").string(),
        commit: field.get("commit").string(),
        result: field.get("result").keyword(),
        report: field.get("report").string(),
        outdated: is_marked || cells.iter().any(|proof| proof.outdated),
        runs: runs.iter().map(run).collect(),
        cells,
        unread: unknown_keys(&field, &KEYS),
    };
    for run in &runs {
        last_run.unread.extend(unknown_keys(run, &RUN_KEYS));
    }
    // An unknown key only warns, since it does no harm until `last_run` is written again.
    for warning in &last_run.unread {
        found.warnings.push(warning.clone());
    }
    for problem in problems.into_sorted() {
        found.problems.push(problem.clone());
        last_run.unread.push(problem);
    }
    Some(last_run)
}

fn unknown_keys(map: &Field<'_>, known: &[&str]) -> Vec<Diagnostic> {
    let warning = |entry: &Field<'_>| {
        let message = format!("last_run: the key `{}` is not known", entry.key());
        Diagnostic::new(entry.key_span(), message).help(suggest(entry.key(), known.iter().copied()))
    };
    map.unknown_entries(known).iter().map(warning).collect()
}

fn run(field: &Field<'_>) -> Run {
    Run {
        date: field.get("date").string(),
        commit: field.get("commit").string(),
        report: field.get("report").string(),
        digest: field.get("digest").string(),
        ended: field
            .get("ended")
            .as_text()
            .and_then(|time| DateTime::parse_from_rfc3339(time).ok()),
        cleanup_failed: field.get("cleanup").is_set(),
    }
}

fn cells(by_step: &Field<'_>, runs: &[Field<'_>]) -> Vec<Proof> {
    let mut cells = Vec::new();
    for step in by_step.entries() {
        let cell = |pass| Cell { step: StepId::new(step.key()), pass };
        if step.is_map() {
            for pass in step.entries() {
                cells.extend(proof(cell(PassKey::parse(pass.key())), &pass, runs));
            }
        } else {
            cells.extend(proof(cell(PassKey::default()), &step, runs));
        }
    }
    cells
}

/// Reads a value such as `passed r1 outdated`.
fn proof(cell: Cell, field: &Field<'_>, runs: &[Field<'_>]) -> Option<Proof> {
    let value = field.as_text().unwrap_or_default();
    let refuse = |why: &str, help: &str| {
        let message = format!("last_run: {cell} is \"{value}\", {why}");
        field.report(Diagnostic::new(field.span(), message).help(help));
        None
    };
    let (state, key, outdated) = match value.split_whitespace().collect::<Vec<_>>()[..] {
        [state, key] => (state, key, false),
        [state, key, flag] if flag.eq_ignore_ascii_case("outdated") => (state, key, true),
        _ => {
            let help = "write `<state> <run key>`, and at most `outdated` after it";
            return refuse("which is not a recorded result", help);
        }
    };
    let Some(run) = runs.iter().position(|run| run.key().eq_ignore_ascii_case(key)) else {
        let help = suggest(key, runs.iter().map(Field::key));
        return refuse(&format!("but `runs` has no {key}"), &help);
    };
    match state.parse() {
        Ok(state) => Some(Proof { cell, state, run, outdated }),
        Err(help) => refuse(&format!("but {state} is not a state"), &help),
    }
}
