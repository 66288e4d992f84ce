//! What an `agent.yaml` says.

use runbook_core::diagnostic::Spanned;

use crate::playbook::{self, Context};
use crate::yaml::Field;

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
    #[allow(missing_docs)]
    pub Language {
        Rust = "rust",
        Python = "python",
        Bash = "bash",
        Terraform = "terraform",
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(super) name: Option<String>,
    pub(crate) can_trigger: bool,
    pub(super) can_generate_candidate: bool,
    pub(super) owned_ids: Vec<Spanned<String>>,
    pub(super) context: Context,
    pub(super) target_language: Option<Language>,
    pub(super) domains: Vec<String>,
}

/// Other tools have sections of their own in this file, so only `playbooks` is closed.
pub(super) fn read(top: Field<'_>) -> Settings {
    let top = top.required().open_section();
    for key in top.keys().filter(|key| *key != "context" && KEYS.contains(key)) {
        top.get(key).problem("belongs under `playbooks`; indent it");
    }
    let own = top.required("playbooks").section(&KEYS);
    if top.get("context").is_mapping()
        && top.get("context").open_section().get("declared_context_builders").is_set()
        && !own.get("context").is_set()
    {
        top.get("context").problem("stands outside `playbooks`, where no playbook gets it; indent it, or give `playbooks` a `context` of its own");
    }
    let identity = top.get("identity").open_section();
    let name = identity.get("agent_id").text().or_else(|| identity.get("name").text());
    let added = top.get("domains").names().into_iter().map(|domain| domain.value.to_lowercase());
    Settings {
        name,
        can_trigger: own.required("can_trigger").flag().unwrap_or(false),
        can_generate_candidate: own.get("can_generate_candidate").flag().unwrap_or(false),
        owned_ids: own.get("owned_playbook_ids").names(),
        context: playbook::context(own.get("context")),
        target_language: own.get("target_language").keyword(),
        domains: DOMAINS.map(String::from).into_iter().chain(added).collect(),
    }
}
