//! The differences between two versions of `roles.json`, after inheritance.

use std::collections::{BTreeMap, BTreeSet};

use runbook_format::config::{PermissionKey, Registry};
use runbook_format::{Case, Role};
use serde::Serialize;

type Actions = BTreeSet<String>;

/// What one role may now do more or less under one key.
#[derive(Serialize)]
pub(super) struct PermissionChange {
    pub(super) role: Role,
    pub(super) key: String,
    /// `None` if the key belongs to no context.
    pub(super) case: Option<Case>,
    pub(super) gained: Actions,
    pub(super) lost: Actions,
}

pub(super) fn compare(old: &Registry, new: &Registry) -> Vec<PermissionChange> {
    let mut changes = Vec::new();
    for key in &old.keys() | &new.keys() {
        let contexts = [old, new].into_iter().filter_map(|registry| registry.context_of(key));
        let mut cases: BTreeSet<_> = contexts.flat_map(|it| &it.cases).map(Some).collect();
        if cases.is_empty() {
            cases.insert(None);
        }
        for case in cases {
            let [before, after] = [old, new].map(|registry| permitted(registry, key, case));
            let none = Actions::new();
            for &role in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                let [was, is] = [&before, &after].map(|all| all.get(role).unwrap_or(&none));
                if was != is {
                    let (role, key, case) = (role.clone(), key.to_string(), case.cloned());
                    changes.push(PermissionChange {
                        role,
                        key,
                        case,
                        gained: is - was,
                        lost: was - is,
                    });
                }
            }
        }
    }
    changes
}

fn permitted<'r>(
    registry: &'r Registry,
    key: &PermissionKey,
    case: Option<&Case>,
) -> BTreeMap<&'r Role, Actions> {
    let actions = registry.permitted(key, case.unwrap_or(&Case::once()));
    registry.roles().iter().zip(actions).collect()
}
