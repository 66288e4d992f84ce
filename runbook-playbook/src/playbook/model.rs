//! The model of a `playbook.yaml`.

use std::collections::BTreeMap;

use runbook_core::diagnostic::Span;
use runbook_core::graph::Graph;
use runbook_core::keywords;
use serde::{Deserialize, Serialize};

use crate::command::{Command, names_in};

/// In a step's arguments, the name of the run's target.
pub(crate) const TARGET: &str = "target";

/// A `playbook.yaml` with no problem. `Display` draws its steps, and what needs approval.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Playbook {
    /// `domain.name`.
    pub playbook_id: String,
    /// In kebab case.
    pub name: String,
    /// For people.
    pub display_name: String,
    /// Whether it may still run.
    pub status: Status,
    /// Who answers for it.
    pub owner: Owner,
    /// In one sentence.
    pub purpose: String,
    /// In full.
    pub description: String,
    /// One of the agent's.
    pub domain: String,
    /// What starts it.
    pub trigger_type: TriggerType,
    /// The findings that it is for, if those start it.
    pub trigger_conditions: Option<TriggerConditions>,
    /// How much it can change.
    pub safety_class: SafetyClass,
    /// What is read before anything is written.
    pub context: Context,
    /// The classes of the tools that only read.
    pub read_tool_classes: Vec<String>,
    /// The classes of the tools that write.
    pub write_tool_classes: Vec<String>,
    /// In the order of the file.
    pub steps: Vec<Step>,
    /// What a run can disturb. Only a playbook that writes must have one.
    pub blast_radius: Option<BlastRadius>,
    /// The names of the tools that no step may call.
    pub prohibited_actions: Vec<String>,
    /// What it asks the evidence to hold. The evidence always holds all of it.
    pub captures: Vec<Capture>,
    /// Its own version, as it was written.
    pub version: Option<String>,
    /// Whether it came from [`Agent::candidate`](crate::Agent::candidate), and is not saved.
    pub is_candidate: bool,
    #[serde(skip)]
    pub(crate) graph: Graph,
    #[serde(skip)]
    pub(crate) yaml: String,
    #[serde(skip)]
    pub(crate) tools: Vec<DeclaredTool>,
}

/// One of a playbook's `tools`.
#[derive(Debug, Clone)]
pub(crate) struct DeclaredTool {
    pub(crate) name: String,
    pub(crate) class: String,
    pub(crate) access: Access,
    pub(crate) command: Command,
    pub(crate) gives_secret: bool,
}

/// Who answers for a playbook.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Owner {
    /// The team's name.
    pub team: String,
    /// How to reach it.
    pub contact: String,
}

/// The findings that a playbook is for.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TriggerConditions {
    /// Their category.
    pub finding_category: String,
    /// Their severities, or none for all.
    pub severity: Vec<Severity>,
}

/// Something that a scan has found, and a playbook may put right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Such as `network_exposure`.
    pub category: String,
    /// How bad it is.
    pub severity: Severity,
    /// The identifiers of what it is about. They are the run's targets.
    pub resources: Vec<String>,
}

/// What is read before anything is written.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Context {
    /// In words.
    pub context_descriptions: Vec<String>,
    /// The kinds of data.
    pub supported_context_types: Vec<String>,
    /// The names of the functions that fetch it.
    pub declared_context_builders: Vec<String>,
}

/// One step of a playbook.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// Its name.
    pub step_id: String,
    /// Whether it reads or writes.
    #[serde(rename = "type")]
    pub access: Access,
    /// The class of the tools that it calls. Empty for a step that runs a runbook.
    pub tool_class: String,
    /// The one of the playbook's `tools` that it calls, if it needs no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// What it gives that tool. `{target}` is a target, and `{step_id}` the output of a step.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<String, String>,
    /// The id of the runbook that it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    /// Whether that runbook may write. It then runs only after the approval.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub runbook_writes: bool,
    #[serde(skip)]
    pub(crate) verify_span: Span,
    /// In words.
    pub description: Option<String>,
    /// The steps that end before it starts.
    pub depends_on: Vec<String>,
    /// Whether the run fails unless it succeeds.
    pub required: bool,
    /// What its failure does to the other steps.
    pub on_failure: OnFailure,
    /// The step that runs if it fails.
    pub rollback_step: Option<String>,
    /// Whether it runs only as another's rollback.
    pub is_rollback: bool,
    /// Whether it writes, or is listed in `requires_human_review_for`.
    pub needs_approval: bool,
}

/// What a run can disturb.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BlastRadius {
    /// Whether something must be restarted.
    pub restarts_required: bool,
    /// Whether a service will be down.
    pub downtime_expected: bool,
    /// Whether the change can be undone.
    pub reversible: bool,
    /// Whether it has a step to undo it.
    pub rollback_available: bool,
}

keywords! {
    /// Whether a playbook may still run.
    pub Status {
        /// It may.
        Active = "active",
        /// It is refused.
        Deprecated = "deprecated",
    }
}

keywords! {
    /// What starts a playbook.
    pub TriggerType {
        /// A finding that meets its conditions.
        Finding = "finding",
        /// A person.
        Explicit = "explicit",
        /// A scheduler of yours. A write needs an approval all the same.
        Scheduled = "scheduled",
    }
}

keywords! {
    /// How bad a finding is.
    pub Severity {
        /// Worth knowing.
        Info = "INFO",
        /// Minor.
        Low = "LOW",
        /// Moderate.
        Medium = "MEDIUM",
        /// Serious.
        High = "HIGH",
        /// The worst.
        Critical = "CRITICAL",
    }
}

keywords! {
    /// How much a playbook can change.
    pub SafetyClass {
        /// Nothing.
        Advisory = "advisory",
        /// What can be changed back.
        Remediation = "remediation",
        /// Anything. The approver must also type each target.
        Destructive = "destructive",
    }
}

keywords! {
    /// What a step or a tool does.
    pub Access {
        /// It changes nothing.
        Read = "read",
        /// It changes something.
        Write = "write",
    }
}

keywords! {
    /// What a step's failure does to the others.
    pub OnFailure {
        /// No other starts. Those that are running finish.
        Abort = "abort",
        /// The reads that depend on it run without its output, and the writes do not run.
        Skip = "skip",
        /// All run.
        Continue = "continue",
        /// As `Abort`. Then each write that ran is rolled back, the last first.
        Rollback = "rollback",
    }
}

keywords! {
    /// A part of the evidence.
    pub Capture {
        /// The readings before any write.
        BeforeState = "before_state",
        /// The same readings afterwards.
        AfterState = "after_state",
        /// Each call of a tool.
        ApiCalls = "api_calls",
        /// Who approved what, and when.
        ApprovalRecord = "approval_record",
    }
}

impl Step {
    /// Whether it is a write, other than a rollback.
    pub(crate) fn makes_a_change(&self) -> bool {
        self.access == Access::Write && !self.is_rollback
    }
}

impl Playbook {
    /// Whether `finding` meets its trigger conditions.
    pub fn is_for(&self, finding: &Finding) -> bool {
        self.trigger_conditions.as_ref().is_some_and(|conditions| {
            conditions.finding_category.eq_ignore_ascii_case(&finding.category)
                && (conditions.severity.is_empty()
                    || conditions.severity.contains(&finding.severity))
        })
    }

    /// Whether a person must say yes to any of it.
    pub fn needs_approval(&self) -> bool {
        (0..self.steps.len()).any(|step| self.waits_for_approval(step))
    }

    /// Whether the step with this index runs only after the approval. The others make the before-state.
    pub(crate) fn waits_for_approval(&self, step: usize) -> bool {
        // A candidate is reviewed even if it only reads.
        self.is_candidate && !self.writes() || is_gated(&self.steps, &self.graph, step)
    }

    /// Whether the step calls its tool once for each target: its arguments name the target, or the
    /// output of a step that does.
    pub(crate) fn is_for_each_target(&self, step: usize) -> bool {
        let (mut open, mut seen) = (vec![step], vec![false; self.steps.len()]);
        while let Some(step) = open.pop() {
            for name in self.steps[step].arguments.values().flat_map(|text| names_in(text)) {
                if name == TARGET {
                    return true;
                }
                let other = self.step_index(name);
                open.extend(other.filter(|&other| !std::mem::replace(&mut seen[other], true)));
            }
        }
        false
    }

    pub(crate) fn writes(&self) -> bool {
        self.safety_class != SafetyClass::Advisory
    }

    pub(crate) fn step_index(&self, step_id: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.step_id == step_id)
    }

    pub(crate) fn rollback_of(&self, step: usize) -> Option<usize> {
        self.step_index(self.steps[step].rollback_step.as_ref()?)
    }

    pub(crate) fn tool_classes(&self, access: Access) -> &[String] {
        match access {
            Access::Read => &self.read_tool_classes,
            Access::Write => &self.write_tool_classes,
        }
    }

    pub(crate) fn prohibits(&self, action: &str) -> bool {
        self.prohibited_actions.iter().any(|prohibited| is_same_action(prohibited, action))
    }
}

/// Whether the step at `index` needs approval, or depends on one that does.
pub(super) fn is_gated<'s>(
    steps: impl IntoIterator<Item = &'s Step>,
    graph: &Graph,
    index: usize,
) -> bool {
    let mut steps = steps.into_iter().enumerate();
    steps.any(|(other, step)| {
        step.needs_approval && (other == index || graph.descends(index, other))
    })
}

/// `delete-bucket` and `DeleteBucket` must not get past a ban on `delete_bucket`.
pub(super) fn is_same_action(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    letters(a) == letters(b)
}
