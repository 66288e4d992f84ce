//! The results of a runbook and of a cell.

use std::collections::HashMap;

use runbook_format::syntax::Step;
use runbook_format::{
    Case, Cell, PassKey, Role, RunResult, Runbook, RunbookId, State, StepId, Viewport,
};
use serde::{Deserialize, Serialize};

use super::observation::Observation;
use super::trace::{DesignFinding, Trace};
use super::trajectory::Trajectory;

/// The version of the stored form.
pub(crate) const VERSION: u32 = 2;

/// Starts a line of the log of a cell that passed although a task of its app panicked.
pub(crate) const APP_PANIC: &str = "a task of the app";

/// The cells of one runbook that one process reported, or several merged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunbookResult {
    /// Of the stored form.
    pub version: u32,
    /// The runbook, or `pipeline::<name>`.
    pub id: RunbookId,
    /// What it is a result of.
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
    /// The folder of the crate that ran it, where that is not the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// Whether it ran with none of the functions that its claims need.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_code: bool,
    /// Whether its run was cancelled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// Why it could not run at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problems: Option<String>,
    /// Those that were selected.
    pub cells: Vec<CellResult>,
    /// Cells that were not selected, but ran and blocked one that was. Only recording reads them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_ancestors: Vec<CellResult>,
    /// Each as the terminal shows it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleanup_failures: Vec<String>,
    /// The prose of Preconditions and Cleanup that nothing ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
}

/// What a result is of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    /// A runbook, with steps and a file.
    #[default]
    Runbook,
    /// A unit or a pipeline. Each cell is a case, which has no step and no file to record into.
    Cases,
}

/// How one cell ended. All of its text is masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CellResult {
    /// Empty for the case of a pipeline.
    pub step: StepId,
    /// `None` with role tracking off.
    pub role: Option<Role>,
    /// `None` if the runbook has no cases.
    pub case: Option<Case>,
    /// `None` if the runbook has no viewports.
    pub viewport: Option<Viewport>,
    /// The name in JUnit.
    pub test: String,
    /// After the parent rules.
    pub state: State,
    /// Every difference, or the reason for the state.
    pub seen: String,
    /// The failure as the terminal shows it. A cell that is blocked by its parent has one only
    /// where that parent was not selected.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// The lines given to `Pass::log`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
    /// What a cell that passed sent and saw, where that was asked for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
    /// The pipelines that it ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trajectories: Vec<Trajectory>,
    /// A PNG file, from the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<String>,
    /// The course of a ui step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Trace>,
    /// How the screenshot differs from the step's design.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub design: Option<DesignFinding>,
    /// The reply that did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observation: Option<Box<Observation>>,
    /// How long the step took.
    pub seconds: f64,
    /// The state that a waived cell would have had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_state: Option<State>,
    /// Whether its Preconditions failed, which blocks every cell of the pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pass_blocked: bool,
}

impl CellResult {
    /// The status that it got, if all that is wrong is that its step says `Expected: ?`.
    pub fn unstated_status(&self) -> Option<u16> {
        let seen = self.observation.as_ref()?;
        (seen.is_unstated && seen.status < 500).then_some(seen.status)
    }

    /// A result with only its state.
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
            trace: None,
            design: None,
            observation: None,
            seconds: 0.0,
            own_state: None,
            pass_blocked: false,
        }
    }

    /// Which cell it is the result of.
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
            package: None,
            lacks_code: false,
            interrupted: false,
            cells: Vec::new(),
            failed_ancestors: Vec::new(),
            cleanup_failures: Vec::new(),
            assumed: Vec::new(),
        }
    }

    /// What the run comes to: its cells, its Cleanup, and whether it reached its end.
    pub fn result(&self) -> RunResult {
        let at_best = if self.interrupted { RunResult::Incomplete } else { RunResult::Passed };
        self.result_of_cells().max(at_best).with_cleanup(!self.cleanup_failures.is_empty())
    }

    /// What the cells that are here add up to.
    pub(crate) fn result_of_cells(&self) -> RunResult {
        let invalid = self.problems.as_ref().map(|_| State::Failed);
        RunResult::of(self.cells.iter().map(|cell| cell.state).chain(invalid).map(Some))
    }

    pub(crate) fn has_test_cases(&self) -> bool {
        !self.cells.is_empty() || self.problems.is_some()
    }

    pub(crate) fn states(&self) -> HashMap<Cell, State> {
        self.cells.iter().map(|cell| (cell.cell(), cell.state)).collect()
    }
}
