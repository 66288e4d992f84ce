//! What a terminal shows of a runbook when its run has ended.

use std::cell::LazyCell;

use runbook_format::{Outcome, Plan, RunResult, Runbook, State};

use super::grid::grid;
use crate::results::{APP_PANIC, CellResult, RunbookResult};
use crate::selection::LoadedRunbook;

/// The runbook's result and its grid, unless its cells passed.
pub(crate) fn failure_grid(
    runbook: &Runbook,
    plan: &Plan,
    result: &RunbookResult,
) -> Option<String> {
    (result.result_of_cells() != RunResult::Passed)
        .then(|| format!("{}: {}{}", result.id, result.result(), grid(runbook, plan, result)))
}

/// The trajectories of the tests that passed, each under its name. A failure shows its own.
pub(crate) fn passed_drawings(result: &RunbookResult) -> Vec<String> {
    let mut drawings = Vec::new();
    for cell in result.cells.iter().filter(|cell| cell.detail.is_empty()) {
        for trajectory in &cell.trajectories {
            drawings
                .push(format!("---- {}::{} ----\n{}", result.id, cell.test, trajectory.drawing));
        }
    }
    drawings
}

/// A warning for each step that denied a role while it passed for none that is allowed. Such a
/// denial stays green when the data, or the endpoint itself, is gone.
pub(crate) fn unproven_denials(loaded: &LoadedRunbook, result: &RunbookResult) -> Vec<String> {
    let (runbook, plan) = (&loaded.runbook, &loaded.plan);
    if runbook.steps.iter().all(|step| step.role_lines.is_empty()) {
        return Vec::new();
    }
    let states = result.states();
    let script = LazyCell::new(|| loaded.read_script());
    let mut warnings = Vec::new();
    for (index, step) in runbook.steps.iter().enumerate() {
        let (mut denied, mut is_proven) = (Vec::new(), false);
        for pass in &plan.passes {
            let Some(cell) = pass.cell(index) else { continue };
            match (states.get(&pass.cell_key(runbook, index)), cell.outcome) {
                (Some(State::Passed), Outcome::Denied) => denied.push((pass, cell)),
                // One that was filtered out may well pass.
                (Some(State::Passed) | None, Outcome::Allowed | Outcome::Partial) => {
                    is_proven |= pass.has_test(cell);
                }
                _ => {}
            }
        }
        // With `Expected: ?`, no role can pass yet.
        let is_open = |cell: &CellResult| {
            cell.step == step.id.value && cell.observation.as_ref().is_some_and(|it| it.is_unstated)
        };
        if is_proven || denied.is_empty() || result.cells.iter().any(is_open) {
            continue;
        }
        denied.retain(|&(pass, cell)| !script.reads_its_target(pass, cell));
        if !denied.is_empty() {
            let denied: Vec<_> = denied.iter().map(|(pass, _)| pass.key.label()).collect();
            let (id, step, denied) = (&runbook.id, &step.id.value, denied.join(", "));
            warnings.push(format!(
                "{id}::{step}: the denial of {denied} proves nothing, as no allowed role passed this step"
            ));
        }
    }
    warnings
}

/// A warning for each cell that passed while a task of its app panicked.
pub(crate) fn unnoticed_panics(result: &RunbookResult) -> Vec<String> {
    let mut warnings = Vec::new();
    for cell in &result.cells {
        if let Some(line) = cell.log.lines().find(|line| line.starts_with(APP_PANIC)) {
            warnings.push(format!("{}::{}: {line}", result.id, cell.test));
        }
    }
    warnings
}
