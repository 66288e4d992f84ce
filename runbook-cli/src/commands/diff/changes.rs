//! The differences between two versions of a runbook.

use std::collections::{BTreeSet, HashMap};

use runbook_format::{Case, Role, RunbookId};
use serde::Serialize;

use super::access::{Access, Level, StepAccess};

/// What is different for one role in one case.
pub(super) struct Change {
    pub(super) kind: Kind,
    pub(super) role: Role,
    pub(super) case: Option<Case>,
    /// `None` where the step does not run for the role.
    pub(super) before: Option<Access>,
    pub(super) after: Option<Access>,
}

/// In the order that a reviewer should read them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Gained,
    NewStep,
    Lost,
    /// The step no longer says what the role gets.
    Unchecked,
    RemovedStep,
    Other,
}

/// A step with at least one change.
pub(super) struct ChangedStep<'a> {
    pub(super) runbook: &'a RunbookId,
    /// As it is now, unless it was removed.
    pub(super) step: &'a StepAccess,
    /// How many cases the step has, before and after together.
    pub(super) cases: usize,
    pub(super) changes: Vec<Change>,
}

pub(super) fn compare<'a>(
    runbook: &'a RunbookId,
    old: &'a [StepAccess],
    new: &'a [StepAccess],
) -> Vec<ChangedStep<'a>> {
    let partners = pair(old, new);
    let taken: BTreeSet<_> = partners.iter().flatten().copied().collect();
    let kept = new.iter().zip(partners).map(|(step, at)| (step, at.map(|at| &old[at]), Some(step)));
    let removed = old.iter().enumerate().filter(|(index, _)| !taken.contains(index));
    let mut changed = Vec::new();
    for (step, before, after) in kept.chain(removed.map(|(_, step)| (step, Some(step), None))) {
        let mut keys: BTreeSet<_> =
            before.iter().chain(&after).flat_map(|it| it.cells.keys()).collect();
        let with_cases: BTreeSet<_> =
            keys.iter().filter(|it| it.1.is_some()).map(|it| &it.0).collect();
        keys.retain(|(role, case)| case.is_some() || !with_cases.contains(role));
        let cases =
            keys.iter().filter_map(|(_, case)| case.as_ref()).collect::<BTreeSet<_>>().len();
        let mut changes = Vec::new();
        for (role, case) in keys {
            let [was, is] = [before, after].map(|step| step.and_then(|step| step.get(role, case)));
            let kind = match (before, after, kind_of(was, is)) {
                (_, _, None) => continue,
                (None, _, _) => Kind::NewStep,
                (_, None, _) => Kind::RemovedStep,
                (_, _, Some(kind)) => kind,
            };
            let (role, case) = (role.clone(), case.clone());
            changes.push(Change { kind, role, case, before: was.cloned(), after: is.cloned() });
        }
        if !changes.is_empty() {
            changed.push(ChangedStep { runbook, step, cases, changes });
        }
    }
    changed
}

/// `None` if there is nothing to tell.
fn kind_of(before: Option<&Access>, after: Option<&Access>) -> Option<Kind> {
    Some(match [before, after].map(|access| access.and_then(Access::level)) {
        _ if before == after => return None,
        [None, None] => return None,
        [None, Some(Level::Refused)] => Kind::Other,
        [None, Some(_)] => Kind::Gained,
        [Some(_), None] => Kind::Unchecked,
        [Some(was), Some(is)] if is > was => Kind::Gained,
        [Some(was), Some(is)] if is < was => Kind::Lost,
        [Some(_), Some(_)] => Kind::Other,
    })
}

/// For each new step, the index of the old one that it is.
///
/// Steps get new ids and new titles, so one of the two is enough. But a step that sends another
/// request is another step, or "allowed" before and after would hide what is now allowed.
fn pair(old: &[StepAccess], new: &[StepAccess]) -> Vec<Option<usize>> {
    let names: [fn(&StepAccess) -> String; 3] = [
        |step| format!("{} {}", step.id, step.title),
        |step| step.title.clone(),
        |step| step.id.to_string(),
    ];
    let (mut partners, mut is_taken) = (vec![None; new.len()], vec![false; old.len()]);
    for name in names {
        let mut free: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, step) in old.iter().enumerate().rev().filter(|(index, _)| !is_taken[*index]) {
            free.entry((name(step), step.operation())).or_default().push(index);
        }
        for (step, partner) in new.iter().zip(&mut partners).filter(|(_, it)| it.is_none()) {
            *partner = free.get_mut(&(name(step), step.operation())).and_then(Vec::pop);
            if let Some(index) = *partner {
                is_taken[index] = true;
            }
        }
    }
    partners
}
