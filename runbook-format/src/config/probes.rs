//! `harness.probes`: the findings that a project has accepted.

use runbook_core::document::Field;

use crate::{Case, Role, RunbookId, StepId};

runbook_core::keywords! {
    /// What a probe looks for.
    pub ProbeKind {
        /// A role gets through a step that never denies it.
        UntestedRole = "untested-role",
        /// A write is refused, and the data changes all the same.
        DeniedWriteTookEffect = "denied-write-took-effect",
        /// A refusal holds values of the record.
        RefusalLeaks = "refusal-leaks",
        /// No credentials, or forged ones, get through.
        BadCredentials = "bad-credentials",
        /// A list shows what the role may not see.
        ListLeaks = "list-leaks",
        /// A record is reached under a parent that is not its own.
        WrongParent = "wrong-parent",
        /// A role gets through an operation that no step sends.
        OtherMethod = "other-method",
        /// A write sets a `readOnly` property.
        MassAssignment = "mass-assignment",
        /// A value of the wrong type gets a 5xx, or a reply that breaks the document.
        OddInput = "odd-input",
    }
}

/// An entry of `harness.probes.accept`. A part that is `None` fits every finding.
#[derive(Debug, Clone)]
pub struct AcceptedFinding {
    /// The finding's kind.
    pub kind: ProbeKind,
    /// The runbook that it was derived from.
    pub runbook: RunbookId,
    /// The step.
    pub step: Option<StepId>,
    /// Who sent the request.
    pub role: Option<Role>,
    /// The case of the data.
    pub case: Option<Case>,
    /// The method and the target, as the finding shows them.
    pub request: Option<String>,
    /// Why the app is right.
    pub reason: String,
}

pub(super) fn read(field: &Field<'_>) -> Vec<AcceptedFinding> {
    field.only(&["accept"]).get("accept").items().iter().filter_map(accepted).collect()
}

fn accepted(field: &Field<'_>) -> Option<AcceptedFinding> {
    field.only(&["kind", "runbook", "step", "role", "case", "request", "reason"]);
    let (kind, runbook) = (field.require("kind").keyword(), field.require("runbook").string());
    let reason = field.require("reason").string();
    Some(AcceptedFinding {
        step: field.get("step").text().map(StepId::new),
        role: field.get("role").text().map(Role::new),
        case: field.get("case").text().map(Case::new),
        request: field.get("request").string(),
        kind: kind?,
        runbook: RunbookId::new(&runbook?),
        reason: reason?,
    })
}
