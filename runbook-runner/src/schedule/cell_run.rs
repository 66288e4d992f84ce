//! How a cell ended, before it is put into words.

use std::sync::Arc;

use runbook_format::{Gate, State};

use crate::explain::Failure;
use crate::pass::Evidence;

pub(super) struct CellRun {
    /// The rule that decides its state, where its own outcome does not.
    pub(super) gate: Option<Gate>,
    pub(super) outcome: StepOutcome,
    pub(super) seconds: f64,
}

pub(super) enum StepOutcome {
    NotRun,
    /// The app did not start, or Preconditions failed.
    NotSetUp(Arc<Failure>),
    Failed(Box<Failure>),
    /// The evidence has exchanges and a screen only if those are asked for.
    Passed {
        evidence: Box<Evidence>,
        shows_evidence: bool,
    },
}

impl CellRun {
    pub(super) fn state(&self) -> State {
        self.gate.map_or_else(|| self.outcome.state(), Gate::state)
    }
}

impl StepOutcome {
    pub(super) fn state(&self) -> State {
        match self {
            Self::Passed { .. } => State::Passed,
            Self::Failed(failure) => failure.state(),
            // A step that never ran has proven nothing.
            Self::NotRun | Self::NotSetUp(_) => State::Blocked,
        }
    }

    pub(super) fn failure(&self) -> Option<&Failure> {
        match self {
            Self::NotSetUp(failure) => Some(failure),
            Self::Failed(failure) => Some(failure),
            Self::NotRun | Self::Passed { .. } => None,
        }
    }

    /// What the step itself did.
    pub(super) fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Passed { evidence, .. } => Some(evidence),
            Self::Failed(failure) => Some(&failure.evidence),
            Self::NotRun | Self::NotSetUp(_) => None,
        }
    }
}
