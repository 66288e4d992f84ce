//! What a run says of a whole runbook.

use std::collections::HashMap;

use runbook_format::{Cell, Outcome, Plan, Runbook, State};

use crate::results::RunbookResult;

/// Wider grids are cut into several.
const WIDTH: usize = 120;
const TITLE_CHARACTERS: usize = 44;

fn states(result: &RunbookResult) -> HashMap<Cell, State> {
    result.cells.iter().map(|cell| (cell.cell(), cell.state)).collect()
}

/// The steps by the passes that ran, with each cell's state. A line break stands before each line.
pub fn grid(runbook: &Runbook, plan: &Plan, result: &RunbookResult) -> String {
    let states = states(result);
    let word = |state: Option<&State>| match state {
        Some(State::Passed) => "ok",
        Some(State::Failed) => "FAILED",
        Some(State::Blocked) => "BLOCKED",
        Some(State::BlockedByParent) => "by parent",
        Some(State::NotApplicable) => "n/a",
        Some(state @ (State::Waived | State::NoAccount)) => state.as_str(),
        None => "",
    };
    let titles = runbook.steps.iter().map(|step| {
        let cut = step.title.chars().count() > TITLE_CHARACTERS;
        let title: String = step.title.chars().take(TITLE_CHARACTERS - usize::from(cut)).collect();
        format!("{} {title}{}", step.id.value, if cut { "…" } else { "" })
    });
    let titles = padded([String::new()].into_iter().chain(titles).collect());
    let columns = plan.passes.iter().filter_map(|pass| {
        let words: Vec<_> = (0..runbook.steps.len())
            .map(|step| word(states.get(&pass.cell_key(runbook, step))))
            .collect();
        let head = pass.key.label();
        words.iter().any(|word| !word.is_empty()).then(|| {
            padded([head].into_iter().chain(words.into_iter().map(String::from)).collect())
        })
    });
    let mut tables = vec![titles.clone()];
    for column in columns {
        let width = |lines: &[String]| lines[0].chars().count();
        if tables
            .last()
            .is_some_and(|table| *table != titles && width(table) + width(&column) > WIDTH)
        {
            tables.push(titles.clone());
        }
        tables.last_mut().into_iter().flatten().zip(column).for_each(|(line, cell)| *line += &cell);
    }
    let lines = tables
        .iter()
        .flatten()
        .filter(|line| !line.trim().is_empty())
        .map(|line| format!("\n  {}", line.trim_end()));
    lines.collect()
}

fn padded(lines: Vec<String>) -> Vec<String> {
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0) + 2;
    lines.iter().map(|line| format!("{line:width$}")).collect()
}

/// A warning for each step that denied a role while it passed for none that is allowed. Such a
/// denial stays green when the data, or the endpoint itself, is gone.
pub(super) fn unproven_denials(
    runbook: &Runbook,
    plan: &Plan,
    result: &RunbookResult,
) -> Vec<String> {
    if runbook.steps.iter().all(|step| step.role_lines.is_empty()) {
        return Vec::new();
    }
    let states = states(result);
    let warning = |step: usize| {
        let mut denied = Vec::new();
        for (pass, cell) in plan.passes.iter().filter_map(|pass| Some((pass, pass.cell(step)?))) {
            match (states.get(&pass.cell_key(runbook, step)), cell.outcome) {
                (Some(State::Passed), Outcome::Denied) => denied.push(pass.key.label()),
                // One that was filtered out may well pass.
                (Some(State::Passed) | None, Outcome::Allowed | Outcome::Partial)
                    if pass.has_test(cell) =>
                {
                    return None;
                }
                _ => {}
            }
        }
        let (id, step) = (&runbook.id, &runbook.steps[step].id.value);
        (!denied.is_empty()).then(|| format!("{id}::{step}: the denial of {} proves nothing, as no allowed role passed this step", denied.join(", ")))
    };
    (0..runbook.steps.len()).filter_map(warning).collect()
}
