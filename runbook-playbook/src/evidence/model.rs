//! The parts of the evidence.

use std::path::PathBuf;

use runbook_core::keywords;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Finding;
use crate::playbook::{Access, SafetyClass};

/// What a run did. Secrets are masked in all of it. `Display` tells it as text.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The file that holds it.
    pub journal: PathBuf,
    /// What was to run.
    #[serde(flatten)]
    pub header: Header,
    /// In RFC 3339, like all its times.
    pub started_at: String,
    /// `None` if it is unfinished.
    pub ended_at: Option<String>,
    /// How it ended.
    pub outcome: Outcome,
    /// Why, unless it succeeded.
    pub why: Option<String>,
    /// The answer, if anyone was asked.
    pub approval: Option<Approval>,
    /// What the approver saw.
    pub before_state: Option<State>,
    /// The same readings after the last step and any rollback.
    pub after_state: Option<State>,
    /// Those of the plan and the execution, in the order in which they started.
    pub steps: Vec<StepRecord>,
    /// Those of all phases, in the order in which they were made.
    pub calls: Vec<Call>,
    /// The calls that were not allowed, and so not made.
    pub refusals: Vec<String>,
    /// Each run of a runbook, in all phases.
    pub verifications: Vec<Verification>,
    /// The write steps whose rollback has succeeded, and those rollbacks.
    pub undone: Vec<String>,
}

/// One run of the runbook of a step with `verify`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// The part of the run that it was in.
    pub phase: Phase,
    /// The step's name.
    pub step: String,
    /// The runbook's id.
    pub runbook: String,
    /// Why it did not pass, if it did not.
    pub failure: Option<String>,
    /// By name.
    pub cells: Vec<Cell>,
}

/// One cell of a runbook.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cell {
    /// Its step, with any role and case.
    pub test: String,
    /// Such as `passed` or `failed`.
    pub state: String,
    /// Every difference, or the reason for the state.
    pub seen: String,
}

/// What was to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// The run's id, which is also the name of its journal.
    pub run: String,
    /// The agent's name.
    pub agent: String,
    /// The playbook's id.
    pub playbook_id: String,
    /// Its safety class.
    pub safety_class: SafetyClass,
    /// Whether it was a candidate.
    pub generated: bool,
    /// What was to be changed.
    pub targets: Vec<String>,
    /// What started it, if a finding did.
    pub finding: Option<Finding>,
    /// The text of the playbook.
    pub yaml: String,
    /// The folder that its programs ran in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The run that this one is to roll back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
}

/// Who answered, what, and when.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// Whether it counts as a yes.
    pub approved: bool,
    /// The person. Empty if no one could be asked.
    pub by: String,
    /// When.
    pub at: String,
    /// The Rust type that asked.
    pub approver: String,
    /// The identifiers that the person typed.
    pub typed: Vec<String>,
    /// A digest of the YAML, the targets and the before-state.
    pub covers: String,
}

/// What the context builders gave, and the steps that wait for no approval.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State(pub Vec<Reading>);

/// One part of a [`State`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reading {
    /// The step's or the context builder's.
    pub name: String,
    /// What it gave.
    pub ending: Ending,
    /// How many outputs of its programs had no last line break to lose.
    #[serde(default)]
    pub(crate) unterminated: usize,
}

/// How a step or a call ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// In a word.
    pub state: StepState,
    /// As JSON. `None` also for `null`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Box<RawValue>>,
    /// Why it failed or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether a secret was masked in the output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// Whether it is a write that got no answer, and so may have its effect now or later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub effect_unknown: bool,
}

/// A step, or a context builder.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StepRecord {
    /// Its name.
    pub step_id: String,
    /// `None` if the journal ends before it did.
    pub ending: Option<Ending>,
}

/// One call of a tool.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Call {
    /// When it was about to be made.
    pub at: String,
    /// The part of the run that made it.
    pub phase: Phase,
    /// The step that made it.
    pub step: String,
    /// The tool's name.
    pub tool: String,
    /// Whether the tool writes.
    pub access: Access,
    /// As JSON.
    pub arguments: Box<RawValue>,
    /// The program and its arguments, if the tool is one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// What the program was given to read.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stdin: String,
    /// What it printed as warnings. Those of a program that failed are in its error.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// `None` if it never returned. It may then have had its effect, or not.
    pub ending: Option<Ending>,
}

keywords! {
    /// How a run ended.
    pub Outcome {
        /// Every required step succeeded, and none aborted the run.
        Succeeded = "succeeded",
        /// It did not. Writes may have stayed.
        Failed = "failed",
        /// Each write was undone, none has an unknown effect, and the after-state equals the before-state.
        RolledBack = "rolled back",
        /// No one said yes. Nothing was written.
        NotApproved = "not approved",
        /// What was approved had changed. Nothing was written.
        Changed = "changed",
        /// The journal has no end: the run was killed or dropped, or is still going on.
        Unfinished = "unfinished",
    }
}

keywords! {
    /// How a step or a call ended.
    pub StepState {
        /// It gave an output.
        Succeeded = "succeeded",
        /// It gave an error.
        Failed = "failed",
        /// It never started.
        Skipped = "skipped",
    }
}

keywords! {
    /// A part of a run. All but `Execute` only read the state.
    pub Phase {
        /// Before the approval.
        Plan = "plan",
        /// After it, to see that nothing has changed.
        Recheck = "recheck",
        /// The steps that waited for it.
        Execute = "execute",
        /// For the after-state.
        After = "after",
    }
}

impl Call {
    /// Whether it is a write that never returned, or got no answer.
    pub(crate) fn has_unknown_effect(&self) -> bool {
        self.access == Access::Write
            && self.ending.as_ref().is_none_or(|ending| ending.effect_unknown)
    }
}

impl Evidence {
    /// The writes that are not known to be undone.
    pub fn remaining_writes(&self) -> Vec<&Call> {
        let remains = |call: &&Call| call.has_unknown_effect() || !self.undone.contains(&call.step);
        let remaining: Vec<_> = self.writes().filter(remains).collect();
        match self.outcome {
            Outcome::RolledBack => Vec::new(),
            // Each rollback has run, and yet the state is not as before.
            Outcome::Failed if remaining.is_empty() => self.writes().collect(),
            _ => remaining,
        }
    }

    /// Every write that may have happened. One that failed or never returned is among them.
    pub fn writes(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.access == Access::Write)
    }

    /// How a step last ended, if it did.
    pub fn step(&self, step_id: &str) -> Option<&Ending> {
        self.steps.iter().rfind(|step| step.step_id == step_id)?.ending.as_ref()
    }
}
