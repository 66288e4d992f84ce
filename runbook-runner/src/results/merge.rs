//! Puts together the results that several processes reported.

use std::collections::{BTreeMap, HashMap, HashSet};

use runbook_format::{
    Cell, PassKey, Plan, PlannedCell, PlannedPass, Runbook, RunbookId, State, StepId,
};

use super::model::{CellResult, RunbookResult};

impl RunbookResult {
    /// One result for each runbook, from results in the order that they were reported.
    pub fn merge(results: impl IntoIterator<Item = Self>) -> BTreeMap<RunbookId, Self> {
        let mut by_id: BTreeMap<RunbookId, Vec<Self>> = BTreeMap::new();
        for result in results {
            by_id.entry(result.id.clone()).or_default().push(result);
        }
        by_id.into_iter().filter_map(|(id, parts)| Some((id, Self::join(parts)?))).collect()
    }

    /// A later cell wins, as a retry's should, but not over a failure in another round of a stress
    /// run, or in another crate. Results from before the runbook was last edited drop out.
    fn join(mut parts: Vec<Self>) -> Option<Self> {
        let mut joined = parts.pop()?;
        let key = |cell: &CellResult| (cell.cell(), cell.test.clone());
        let mut index_of: HashMap<_, usize> = joined.cells.iter().map(key).zip(0..).collect();
        let origin = |part: &Self| (part.iteration.clone(), part.package.clone());
        let mut seen: HashSet<_> =
            joined.cells.iter().map(|cell| (key(cell), origin(&joined))).collect();
        for part in parts.into_iter().rev().filter(|part| part.digest == joined.digest) {
            let origin = origin(&part);
            for cell in part.cells {
                if !seen.insert((key(&cell), origin.clone())) {
                    continue;
                }
                if let Some(&index) = index_of.get(&key(&cell)) {
                    if cell.state.is_bad() {
                        joined.cells[index] = cell;
                    }
                    continue;
                }
                index_of.insert(key(&cell), joined.cells.len());
                joined.cells.push(cell);
                joined.interrupted |= part.interrupted;
                joined.lacks_code |= part.lacks_code;
            }
            joined.failed_ancestors.extend(part.failed_ancestors);
            joined.cleanup_failures.extend(part.cleanup_failures);
        }
        Some(joined)
    }

    /// Puts the cells in the plan's order: pass by pass, with the steps in file order.
    pub(crate) fn sort(&mut self, runbook: &Runbook, plan: &Plan) {
        let passes: HashMap<&PassKey, usize> =
            plan.passes.iter().map(|pass| &pass.key).zip(0..).collect();
        let steps: HashMap<&StepId, usize> =
            runbook.steps.iter().map(|step| &step.id.value).zip(0..).collect();
        self.cells.sort_by_cached_key(|cell| {
            (passes.get(&cell.cell().pass).copied(), steps.get(&cell.step).copied())
        });
    }

    /// Sorts the cells, and adds those that need no test and follow from the rest, since nextest
    /// never starts them. Says whether that makes all of them.
    pub fn complete(&mut self, runbook: &Runbook, plan: &Plan) -> bool {
        let mut known: HashMap<Cell, CellResult> =
            self.cells.drain(..).map(|cell| (cell.cell(), cell)).collect();
        let mut is_complete = true;
        for pass in &plan.passes {
            let steps = 0..runbook.steps.len();
            let mut by_step: Vec<_> =
                steps.map(|step| known.remove(&pass.cell_key(runbook, step))).collect();
            let blocked =
                by_step.iter().flatten().find(|cell| cell.pass_blocked && cell.state.is_bad());
            let why_blocked = blocked.map(|cell| cell.seen.clone());
            for cell in pass.in_run_order(runbook) {
                if !pass.has_test(cell) && by_step[cell.step].is_none() {
                    by_step[cell.step] =
                        implied(runbook, pass, cell, &by_step, why_blocked.as_deref());
                }
            }
            is_complete &= pass.cells().all(|cell| by_step[cell.step].is_some());
            self.cells.extend(pass.cells().filter_map(|cell| by_step[cell.step].take()));
        }
        is_complete
    }
}

/// The result of a cell that has no test, once those of its parents are known.
fn implied(
    runbook: &Runbook,
    pass: &PlannedPass,
    cell: PlannedCell,
    by_step: &[Option<CellResult>],
    why_blocked: Option<&str>,
) -> Option<CellResult> {
    let is_pending = |&parent: &usize| pass.cell(parent).is_some() && by_step[parent].is_none();
    if runbook.tree.parents(cell.step).iter().any(is_pending) {
        return None;
    }
    let gate =
        pass.gate(runbook, cell, false, |step| by_step[step].as_ref().map(|cell| cell.state))?;
    let mut result = CellResult::new(&runbook.steps[cell.step], &pass.key, gate.state());
    result.seen = pass.reason(runbook, gate);
    if let Some(why) = why_blocked {
        (result.state, result.seen, result.pass_blocked) = (State::Blocked, why.to_owned(), true);
    }
    Some(result)
}
