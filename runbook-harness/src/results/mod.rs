//! The one result model. It is also what `.runbooks/runs` holds, one runbook on each line.

mod trajectory;

use std::collections::{BTreeMap, HashMap, HashSet};

use runbook_format::syntax::Step;
use runbook_format::{
    Case, Cell, PassKey, Plan, Role, RunResult, Runbook, RunbookId, State, StepId, Viewport,
};
use serde::{Deserialize, Serialize};
pub use trajectory::Trajectory;

/// The version of the stored form.
pub(crate) const VERSION: u32 = 1;

/// The cells of one runbook that one process reported, or several merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunbookResult {
    pub version: u32,
    pub id: RunbookId,
    #[serde(default)]
    pub subject: Subject,
    /// [`Runbook::digest`] of the text that ran.
    pub digest: String,
    /// When the process ended, in RFC 3339 with the local offset.
    pub time: String,
    /// The processes of one `cargo test` or nextest run share it.
    pub invocation: String,
    /// Of a nextest stress run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub iteration: Option<String>,
    /// Whether it ran with none of the functions that its claims need.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_code: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// Why it could not run at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problems: Option<String>,
    pub cells: Vec<CellResult>,
    /// Cells that were not selected, but ran and blocked one that was. Only recording reads them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_ancestors: Vec<CellResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleanup_failures: Vec<String>,
}

/// What a result is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    #[default]
    Runbook,
    /// A unit or a pipeline. Each cell is a case, which has no step and no file to record into.
    Cases,
}

/// How one cell ended. All of its text is masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CellResult {
    pub step: StepId,
    pub role: Option<Role>,
    pub case: Option<Case>,
    pub viewport: Option<Viewport>,
    /// The name in JUnit.
    pub test: String,
    pub state: State,
    /// Every difference, or the reason for the state.
    pub seen: String,
    /// The failure as the terminal shows it. A cell that is blocked by its parent has one only
    /// where that parent was not selected.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
    /// What a cell that passed sent and saw, where that was asked for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trajectories: Vec<Trajectory>,
    /// A PNG file, from the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    pub seconds: f64,
    /// The state that a waived cell would have had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_state: Option<State>,
    /// Whether its Preconditions failed, which blocks every cell of the pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pass_blocked: bool,
}

impl CellResult {
    pub fn new(step: &Step, pass: &PassKey, state: State) -> Self {
        let PassKey { role, case, viewport } = pass.clone();
        Self {
            step: step.id.value.clone(),
            role,
            case,
            viewport,
            ..Self::of_case(&pass.test_name(step), state)
        }
    }

    pub(crate) fn of_case(name: &str, state: State) -> Self {
        Self {
            step: StepId::new(""),
            role: None,
            case: None,
            viewport: None,
            test: name.to_owned(),
            state,
            seen: String::new(),
            detail: String::new(),
            log: String::new(),
            evidence: String::new(),
            trajectories: Vec::new(),
            screenshot: None,
            seconds: 0.0,
            own_state: None,
            pass_blocked: false,
        }
    }

    pub fn cell(&self) -> Cell {
        let pass = PassKey {
            role: self.role.clone(),
            case: self.case.clone(),
            viewport: self.viewport.clone(),
        };
        Cell { step: self.step.clone(), pass }
    }
}

impl RunbookResult {
    /// A result with no cells yet.
    pub fn new(runbook: &Runbook) -> Self {
        Self::empty(runbook.id.clone(), runbook.digest())
    }

    /// The result of a runbook that cannot run.
    pub fn invalid(id: RunbookId, problems: &runbook_format::Error) -> Self {
        Self { problems: Some(problems.to_string()), ..Self::empty(id, String::new()) }
    }

    pub(crate) fn of_cases(id: RunbookId) -> Self {
        Self { subject: Subject::Cases, ..Self::empty(id, String::new()) }
    }

    fn empty(id: RunbookId, digest: String) -> Self {
        Self {
            version: VERSION,
            id,
            subject: Subject::Runbook,
            digest,
            problems: None,
            time: String::new(),
            invocation: String::new(),
            iteration: None,
            lacks_code: false,
            interrupted: false,
            cells: Vec::new(),
            failed_ancestors: Vec::new(),
            cleanup_failures: Vec::new(),
        }
    }

    /// What the cells that are here add up to.
    pub fn result(&self) -> RunResult {
        let invalid = self.problems.as_ref().map(|_| State::Failed);
        RunResult::of(self.cells.iter().map(|cell| cell.state).chain(invalid).map(Some))
    }

    /// One result for each runbook, from results in the order that they were reported.
    pub fn merge(results: impl IntoIterator<Item = Self>) -> BTreeMap<RunbookId, Self> {
        let mut by_id: BTreeMap<RunbookId, Vec<Self>> = BTreeMap::new();
        results
            .into_iter()
            .for_each(|result| by_id.entry(result.id.clone()).or_default().push(result));
        by_id.into_iter().filter_map(|(id, parts)| Some((id, Self::join(parts)?))).collect()
    }

    /// A later cell wins, as a retry's should, but not over a failure in another iteration. The results of another text than the last one's
    /// drop out.
    fn join(mut parts: Vec<Self>) -> Option<Self> {
        let mut joined = parts.pop()?;
        let key = |cell: &CellResult| (cell.cell(), cell.test.clone());
        let mut places: HashMap<_, usize> = joined.cells.iter().map(key).zip(0..).collect();
        let mut seen: HashSet<_> =
            joined.cells.iter().map(|cell| (key(cell), joined.iteration.clone())).collect();
        for part in parts.into_iter().rev().filter(|part| part.digest == joined.digest) {
            let before = joined.cells.len();
            for cell in part
                .cells
                .into_iter()
                .filter(|cell| seen.insert((key(cell), part.iteration.clone())))
            {
                match *places.entry(key(&cell)).or_insert(joined.cells.len()) {
                    new if new == joined.cells.len() => joined.cells.push(cell),
                    old if cell.state.is_bad() => joined.cells[old] = cell,
                    _ => {}
                }
            }
            joined.interrupted |= part.interrupted && joined.cells.len() > before;
            joined.lacks_code |= part.lacks_code && joined.cells.len() > before;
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

    /// Sorts the cells, and adds those that need no test and follow from the rest: nextest never
    /// starts them. Says whether that makes all of them.
    pub fn complete(&mut self, runbook: &Runbook, plan: &Plan) -> bool {
        let mut known: HashMap<Cell, CellResult> =
            self.cells.drain(..).map(|cell| (cell.cell(), cell)).collect();
        let mut whole = true;
        for pass in &plan.passes {
            let mut own: Vec<Option<CellResult>> = (0..runbook.steps.len())
                .map(|step| known.remove(&pass.cell_key(runbook, step)))
                .collect();
            let blocked = own
                .iter()
                .flatten()
                .find(|cell| cell.pass_blocked && cell.state.is_bad())
                .map(|cell| cell.seen.clone());
            for cell in pass.in_run_order(runbook).filter(|&cell| !pass.has_test(cell)) {
                let state_of = |step: usize| own[step].as_ref().map(|cell| cell.state);
                let follows = runbook
                    .tree
                    .parents(cell.step)
                    .iter()
                    .all(|&p| pass.cell(p).is_none() || own[p].is_some());
                let Some(gate) = pass.gate(runbook, cell, false, state_of).filter(|_| follows)
                else {
                    continue;
                };
                own[cell.step].get_or_insert_with(|| CellResult {
                    seen: blocked.clone().unwrap_or_else(|| pass.reason(runbook, gate)),
                    pass_blocked: blocked.is_some(),
                    ..CellResult::new(
                        &runbook.steps[cell.step],
                        &pass.key,
                        blocked.as_ref().map_or(gate.state(), |_| State::Blocked),
                    )
                });
            }
            whole &= pass.cells().all(|cell| own[cell.step].is_some());
            self.cells.extend(pass.cells().filter_map(|cell| own[cell.step].take()));
        }
        whole
    }
}
