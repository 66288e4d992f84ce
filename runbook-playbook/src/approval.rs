//! The question that a person answers.

use std::fmt;

use runbook_core::diagnostic::printable;

use crate::evidence::{State, Verification};
use crate::playbook::SafetyClass;
use crate::{Playbook, Result};

/// Asks a person. [`Terminal`](crate::Terminal) is one; yours might post to a chat and wait.
pub trait Approver {
    /// Shows `request`, and gives the answer. An error counts as a refusal.
    fn decide(&self, request: &Request<'_>) -> impl Future<Output = Result<Decision>> + Send;
}

/// What is to be approved. `Display` gives all of it as text.
#[derive(Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The run's id.
    pub run: &'a str,
    /// With its steps, its safety class and its blast radius.
    pub playbook: &'a Playbook,
    /// What is to be changed.
    pub targets: &'a [String],
    /// How it is now, with secrets masked.
    pub before_state: &'a State,
    /// Why the run will end as failed whatever it writes, if that is known already.
    pub failure: Option<&'a str>,
    /// The commands of the YAML that wait for this answer, filled in and masked, each with its step.
    pub commands: &'a [String],
    /// The runbooks that have just run.
    pub verifications: &'a [Verification],
    /// What else the person must know, such as an earlier run that left writes behind.
    pub warnings: &'a [String],
    /// For a rollback: the run that it undoes, and that run's before-state.
    pub undoes: Option<(&'a str, &'a State)>,
}

/// A person's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Decision {
    pub(crate) by: String,
    pub(crate) refusal: Option<String>,
    pub(crate) typed: Vec<String>,
}

impl Decision {
    /// The person named `by` said yes.
    pub fn approve(by: impl Into<String>) -> Self {
        Self { by: by.into(), refusal: None, typed: Vec::new() }
    }

    /// The person named `by` did not.
    pub fn refuse(by: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { refusal: Some(reason.into()), ..Self::approve(by) }
    }

    /// The identifiers that the person typed. A destructive playbook runs only if they are its targets.
    pub fn typed(self, identifiers: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { typed: identifiers.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Request<'_> {
    /// Whether the person must also type each target.
    pub fn needs_identifiers(&self) -> bool {
        self.playbook.safety_class == SafetyClass::Destructive
    }

    /// Why `decision` is no approval. This is decided here, so that no approver can forget a part.
    pub(crate) fn refusal(&self, decision: &Decision) -> Option<String> {
        let sorted =
            |all: &[String]| all.iter().cloned().collect::<std::collections::BTreeSet<_>>();
        match &decision.refusal {
            Some(reason) => Some(reason.clone()),
            None if decision.by.trim().is_empty() => {
                Some("the approval does not say who approved".into())
            }
            None if self.needs_identifiers() && sorted(&decision.typed) != sorted(self.targets) => {
                Some("the identifiers that were typed are not the targets".into())
            }
            None => None,
        }
    }
}

/// What matters most comes last, beside the question.
impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = vec![self.playbook.heading()];
        if self.playbook.is_candidate {
            let lines = self.playbook.yaml.lines().map(|line| format!("\n  | {line}"));
            parts.push(format!(
                "This playbook was GENERATED, and no one has reviewed it:{}",
                lines.collect::<String>()
            ));
        }
        if let Some((run, state)) = self.undoes {
            parts.push(format!("This is the ROLLBACK of the run {run}."));
            parts.push(format!("State now:\n{}", self.before_state));
            parts.push(format!("State to restore:\n{state}"));
        } else {
            parts.push(format!("Before-state:\n{}", self.before_state));
            parts.push(self.playbook.draw_steps());
        }
        parts.extend(
            self.verifications.iter().map(|verification| format!("The runbook {verification}")),
        );
        if !self.commands.is_empty() {
            parts.push(format!("Commands:\n  {}", self.commands.join("\n").replace('\n', "\n  ")));
        }
        let targets: String = self.targets.iter().map(|target| format!("\n  {target}")).collect();
        parts.push(format!("Targets:{targets}{}", self.playbook.policy()));
        parts.extend(self.warnings.iter().cloned());
        if let Some(why) = self.failure {
            parts.push(format!(
                "This run has FAILED already, since {why}. It would write all the same."
            ));
        }
        f.write_str(&printable(&parts.join("\n\n")))
    }
}
