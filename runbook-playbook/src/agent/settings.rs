//! What an `agent.yaml` says.

use runbook_core::diagnostic::Spanned;
use runbook_core::document::Field;

use crate::playbook::{self, Context, ReadNames};

/// The domains that every agent has.
pub(super) const DOMAINS: [&str; 9] = [
    "compliance",
    "cost",
    "data",
    "identity",
    "network",
    "operations",
    "performance",
    "reliability",
    "security",
];
const KEYS: [&str; 5] =
    ["can_trigger", "can_generate_candidate", "owned_playbook_ids", "context", "target_language"];

runbook_core::keywords! {
    /// What the code of a generated candidate is to be written in.
    pub Language {
        /// Rust.
        Rust = "rust",
        /// Python.
        Python = "python",
        /// A Bash script.
        Bash = "bash",
        /// A Terraform configuration.
        Terraform = "terraform",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(super) name: Option<String>,
    pub(crate) can_trigger: bool,
    pub(crate) can_generate_candidate: bool,
    pub(super) owned_ids: Vec<Spanned<String>>,
    pub(super) context: Context,
    pub(super) target_language: Option<Language>,
    pub(super) domains: Vec<String>,
}

/// Other tools have sections in this file too, so unknown keys are refused only under `playbooks`.
pub(super) fn read(top: &Field<'_>) -> Settings {
    for entry in top.entries() {
        if entry.key() != "context" && KEYS.contains(&entry.key()) {
            entry.problem("belongs under `playbooks`; indent it");
        }
    }
    let playbooks = top.require("playbooks").only(&KEYS);
    if top.get("context").is_map()
        && top.get("context").get("declared_context_builders").is_set()
        && !playbooks.get("context").is_set()
    {
        top.get("context").problem("stands outside `playbooks`, where no playbook gets it; indent it, or give `playbooks` a `context` of its own");
    }
    let identity = top.get("identity");
    let name = identity.get("agent_id").string().or_else(|| identity.get("name").string());
    let added = top.get("domains").names().into_iter().map(|domain| domain.value.to_lowercase());
    Settings {
        name,
        can_trigger: playbooks.require("can_trigger").bool().unwrap_or(false),
        can_generate_candidate: playbooks.get("can_generate_candidate").bool().unwrap_or(false),
        owned_ids: playbooks.get("owned_playbook_ids").names(),
        context: playbook::context(playbooks.get("context")),
        target_language: playbooks.get("target_language").keyword(),
        domains: DOMAINS.map(String::from).into_iter().chain(added).collect(),
    }
}
