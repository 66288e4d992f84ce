//! `review`: marks that a runbook's text may be wrong after a change of roles.

use runbook_core::diagnostic::Spanned;
use runbook_core::document::Field;

use crate::Case;
use crate::findings::Findings;
use crate::syntax::{Reason, Review};

const EXAMPLE: &str = "write each entry as `- { reason: roles-enabled, date: 2026-10-21 }`";

pub(super) fn read(list: &Field<'_>, tracks_roles: bool, found: &Findings) -> Vec<Review> {
    if !list.is_set() {
        return Vec::new();
    }
    if !tracks_roles {
        found.problem(list.span(), "review needs role tracking (roles.enabled)", "remove it");
        return Vec::new();
    }
    if !list.is_list() {
        found.problem(list.span(), "review must be a list", EXAMPLE);
        return Vec::new();
    }
    list.items().iter().filter_map(|entry| read_entry(entry, found)).collect()
}

fn read_entry(entry: &Field<'_>, found: &Findings) -> Option<Review> {
    if !entry.is_map() || !entry.get("reason").is_set() {
        found.problem(entry.span(), "review: the entry has no reason", EXAMPLE);
        return None;
    }
    let reason = entry.get("reason").keyword()?;
    let required: &[&str] = match reason {
        Reason::RolesEnabled => &["date"],
        Reason::RolePermissions => &["role", "key", "change", "date"],
        Reason::RoleCreated | Reason::RoleDeleted => &["role", "date"],
        Reason::ContextCreated => &["context", "date"],
        Reason::CaseCreated => &["case", "date"],
    };
    for key in required {
        if entry.get(key).as_text().is_none() {
            let message = format!("review: the {reason} entry has no {key}");
            found.problem(entry.span(), message, format!("add `{key}:` to it"));
        }
    }
    let case = entry.get("case");
    let case = case.as_text().map(|name| Spanned::new(Case::new(name), case.span()));
    Some(Review { reason, case })
}
