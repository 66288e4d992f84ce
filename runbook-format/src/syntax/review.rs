//! `review`: marks that a runbook's text may be wrong after a change of roles.

use runbook_core::diagnostic::Spanned;

use super::Findings;
use crate::Case;
use crate::yaml::{Node, Value};

runbook_core::keywords! {
    /// Why a runbook is in review.
    pub Reason {
        RolesEnabled = "roles-enabled",
        RolePermissions = "role-permissions",
        RoleCreated = "role-created",
        RoleDeleted = "role-deleted",
        ContextCreated = "context-created",
        CaseCreated = "case-created",
    }
}

/// One entry of `review`.
#[derive(Debug, Clone)]
pub struct Review {
    pub reason: Reason,
    pub case: Option<Spanned<Case>>,
}

impl Reason {
    fn fields(self) -> &'static [&'static str] {
        match self {
            Self::RolesEnabled => &[],
            Self::RolePermissions => &["role", "key", "change"],
            Self::RoleCreated | Self::RoleDeleted => &["role"],
            Self::ContextCreated => &["context"],
            Self::CaseCreated => &["case"],
        }
    }
}

const EXAMPLE: &str = "write each entry as `- { reason: roles-enabled, date: 2026-10-21 }`";

impl Review {
    pub(super) fn read_all(top: &Node, tracks_roles: bool, found: &mut Findings) -> Vec<Self> {
        let Some(node) = top.get("review") else { return Vec::new() };
        match &node.value {
            _ if !tracks_roles => {
                found.problem(node.span, "review needs role tracking (roles.enabled)", "remove it");
            }
            Value::List(entries) => {
                return entries.iter().filter_map(|e| Self::read(e, found)).collect();
            }
            _ => found.problem(node.span, "review must be a list", EXAMPLE),
        }
        Vec::new()
    }

    fn read(entry: &Node, found: &mut Findings) -> Option<Self> {
        let Some(word) = entry.get_text("reason") else {
            found.problem(entry.span, "review: the entry has no reason", EXAMPLE);
            return None;
        };
        let unknown =
            |help| found.problem(entry.span, format!("review: \"{word}\" is no reason"), help);
        let reason: Reason = word.parse().map_err(unknown).ok()?;
        for field in reason.fields().iter().chain(&["date"]) {
            if entry.get_text(field).is_none() {
                let message = format!("review: the {reason} entry has no {field}");
                found.problem(entry.span, message, format!("add `{field}:` to it"));
            }
        }
        let case = entry
            .get("case")
            .and_then(|node| Some(Spanned::new(Case::new(node.text()?), node.span)));
        Some(Self { reason, case })
    }
}
