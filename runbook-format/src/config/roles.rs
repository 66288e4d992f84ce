//! `roles.json`: the roles, what each may do, and the contexts that split a role by case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use runbook_core::diagnostic::Source;
use runbook_core::document::Field;
use runbook_core::graph::Graph;
use unicode_normalization::UnicodeNormalization;

use super::json::{name_of, read_json};
use crate::words::{is_kebab_case, suggest};
use crate::{Case, Error, Role};

const MAX_ROLES: usize = 1000;

/// The content of `roles.json`.
#[derive(Debug, Clone, Default)]
pub struct Registry {
    roles: Vec<Role>,
    permissions: Vec<BTreeMap<PermissionKey, Grant>>,
    inheritance: Graph,
    contexts: Vec<Context>,
    actions: Vec<String>,
}

/// A way in which a role's rights depend on the record.
#[derive(Debug, Clone)]
pub struct Context {
    /// Its key under `contexts`.
    pub name: String,
    /// Its cases, in the file's order.
    pub cases: Vec<Case>,
    keys: Vec<PermissionKey>,
}

/// `<capability>/<feature>`, or `<capability>/*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct PermissionKey {
    capability: String,
    feature: Option<String>,
}

type Actions = BTreeSet<String>;

#[derive(Debug, Clone)]
enum Grant {
    Always(Actions),
    ByCase(BTreeMap<Case, Actions>),
}

impl PermissionKey {
    /// The key of one feature, or of all with `None`. A feature's letter case and Unicode
    /// normalization do not count.
    pub fn new(capability: &str, feature: Option<&str>) -> Self {
        let feature = feature.map(str::trim).filter(|feature| !matches!(*feature, "" | "*"));
        let feature = feature.map(|feature| feature.to_lowercase().nfc().collect());
        Self { capability: capability.to_owned(), feature }
    }

    fn read(text: &str, field: &Field<'_>) -> Option<Self> {
        if let Some((capability, feature)) = text.split_once('/')
            && is_kebab_case(capability)
            && !feature.trim().is_empty()
            && !feature.contains('/')
        {
            return Some(Self::new(capability, Some(feature)));
        }
        let help = "write `<capability>/<feature>` or `<capability>/*`, with one `/`";
        field
            .problem_with_help(format_args!("has \"{text}\", which is not a permission key"), help);
        None
    }

    fn wildcard(&self) -> Self {
        Self::new(&self.capability, None)
    }

    fn covers(&self, other: &Self) -> bool {
        self == other || *self == other.wildcard()
    }
}

impl fmt::Display for PermissionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.capability, self.feature.as_deref().unwrap_or("*"))
    }
}

impl Registry {
    /// Every role in the file's order, with `anonymous` last unless it is listed.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// Every context, in the file's order.
    pub fn contexts(&self) -> &[Context] {
        &self.contexts
    }

    /// The context that `key` belongs to.
    pub fn context_of(&self, key: &PermissionKey) -> Option<&Context> {
        self.contexts.iter().find(|context| context.keys.iter().any(|listed| listed.covers(key)))
    }

    /// The four built-in actions, and then those of the file.
    pub fn actions(&self) -> &[String] {
        &self.actions
    }

    /// The keys that some role has an entry for.
    pub fn keys(&self) -> BTreeSet<&PermissionKey> {
        self.permissions.iter().flat_map(BTreeMap::keys).collect()
    }

    /// For each of [`Registry::roles`], what it may do on `key` in `case`.
    pub fn permitted(&self, key: &PermissionKey, case: &Case) -> Vec<BTreeSet<String>> {
        let general = self.granted(&key.wildcard(), case);
        let both = self.granted(key, case).into_iter().zip(general);
        both.map(|(exact, general)| exact.or(general).unwrap_or_default()).collect()
    }

    /// The roles whose actions on `key` are not the same in all of `cases`.
    pub(crate) fn varying(&self, key: &PermissionKey, cases: &[Case]) -> BTreeSet<&Role> {
        let by_case: Vec<_> = cases.iter().map(|case| self.permitted(key, case)).collect();
        let varies = |role: usize| by_case.windows(2).any(|pair| pair[0][role] != pair[1][role]);
        (0..self.roles.len()).filter(|&role| varies(role)).map(|role| &self.roles[role]).collect()
    }

    /// For each role, its actions under exactly this key, if it or an ancestor has an entry.
    fn granted(&self, key: &PermissionKey, case: &Case) -> Vec<Option<Actions>> {
        let mut granted: Vec<Option<Actions>> = vec![None; self.roles.len()];
        for &role in self.inheritance.order() {
            granted[role] = match self.permissions[role].get(key) {
                Some(Grant::Always(actions)) => Some(actions.clone()),
                Some(Grant::ByCase(cases)) => Some(cases.get(case).cloned().unwrap_or_default()),
                None => (self.inheritance.parents(role).iter())
                    .filter_map(|&parent| granted[parent].clone())
                    .reduce(|all, more| &all | &more),
            };
        }
        granted
    }

    pub(crate) fn parse(source: &Source) -> Result<Self, Error> {
        read_json(source, Self::read)
    }

    fn read(top: &Field<'_>) -> Self {
        let version = top.require("version");
        if let Some(number) = version.json() {
            if number != 1 && number != 2 {
                version.problem("must be 1 or 2");
            } else if number == 1 && top.get("contexts").is_set() {
                version.problem("must be 2 in a file with `contexts`");
            }
        }
        let mut registry = Self::default();
        for context in top.get("contexts").entries() {
            registry.add_context(&context);
        }

        let entries = top.get("roles").entries();
        if let Some(extra) = entries.get(MAX_ROLES) {
            extra.problem(format_args!("is past the limit of {MAX_ROLES} roles"));
            return registry;
        }
        let mut actions: Vec<String> =
            ["view", "create", "edit", "delete"].map(String::from).into();
        actions.extend(top.get("actions").strings());
        registry.roles = entries.iter().map(|role| Role::new(name_of(role))).collect();
        if !registry.roles.iter().any(Role::is_anonymous) {
            registry.roles.push(Role::anonymous());
        }
        registry.permissions = entries.iter().map(|role| registry.grants(role, &actions)).collect();
        registry.permissions.resize(registry.roles.len(), BTreeMap::new());
        registry.actions = actions;
        let mut parents: Vec<_> = entries.iter().map(|role| registry.parents(role)).collect();
        parents.resize(registry.roles.len(), Vec::new());
        match Graph::new(parents) {
            Ok(graph) => registry.inheritance = graph,
            Err(cycle) => {
                let names = cycle.path(|role| entries[role].key());
                entries[cycle.0[0]].problem(format_args!("inherits in a cycle: {names}"));
            }
        }
        registry
    }

    fn add_context(&mut self, field: &Field<'_>) {
        let mut context =
            Context { name: name_of(field).into(), cases: Vec::new(), keys: Vec::new() };
        for item in field.require("keys").items() {
            let Some(text) = item.text() else { continue };
            let Some(key) = PermissionKey::read(text, &item) else { continue };
            let overlaps = |other: &PermissionKey| other.covers(&key) || key.covers(other);
            if let Some(other) = self.contexts.iter().find(|other| other.keys.iter().any(overlaps))
            {
                item.problem(format_args!(
                    "has {key}, which overlaps the context {}; a permission can belong to only \
                     one context",
                    other.name
                ));
            }
            context.keys.push(key);
        }
        let cases = field.require("cases");
        for entry in cases.entries() {
            let case = Case::new(name_of(&entry));
            if let Some(other) = self.contexts.iter().find(|other| other.cases.contains(&case)) {
                entry.problem(format_args!(
                    "is also a case of the context {}; rename one of the two",
                    other.name
                ));
            }
            context.cases.push(case);
        }
        if cases.is_map() && context.cases.is_empty() {
            cases.problem("must hold at least one case");
        }
        self.contexts.push(context);
    }

    /// The indices of the roles that `role` inherits from.
    fn parents(&self, role: &Field<'_>) -> Vec<usize> {
        let mut parents = Vec::new();
        for item in role.get("inherits").items() {
            let Some(name) = item.text() else { continue };
            let name = Role::new(name.trim());
            let parent = self.roles.iter().position(|role| *role == name);
            if role.key() == "anonymous" {
                item.problem("must be empty: anonymous inherits nothing");
            } else if parent.is_none() {
                let message = format!("has \"{name}\", which is not a role");
                item.problem_with_help(message, suggest(&name, &self.roles));
            }
            parents.extend(parent);
        }
        parents
    }

    fn grants(&self, role: &Field<'_>, known: &[String]) -> BTreeMap<PermissionKey, Grant> {
        let entries = role.get("permissions").entries();
        for origin in role.get("origins").entries() {
            if !entries.iter().any(|entry| entry.key() == origin.key()) {
                origin.problem("has no entry in `permissions`; add one, or remove this");
            }
        }
        entries.iter().filter_map(|entry| self.grant(entry, known)).collect()
    }

    fn grant(&self, entry: &Field<'_>, known: &[String]) -> Option<(PermissionKey, Grant)> {
        let key = PermissionKey::read(entry.key(), entry)?;
        if !entry.is_map() {
            return Some((key, Grant::Always(actions(entry, known))));
        }
        let Some(context) = self.context_of(&key) else {
            entry.problem(
                "lists actions by case, but belongs to no context; add it to one under \
                 `contexts`, or write a single list of actions",
            );
            return None;
        };
        let mut by_case = BTreeMap::new();
        for case_entry in entry.entries() {
            let case = Case::new(case_entry.key().trim());
            if !context.cases.contains(&case) {
                let message = format!("is not a case of {}", context.name);
                case_entry.problem_with_help(message, suggest(&case, &context.cases));
            }
            by_case.insert(case, actions(&case_entry, known));
        }
        Some((key, Grant::ByCase(by_case)))
    }
}

fn actions(list: &Field<'_>, known: &[String]) -> Actions {
    let mut actions = Actions::new();
    for item in list.items() {
        let Some(action) = item.string() else { continue };
        if !known.contains(&action) {
            let help = format!("{}; `actions` adds more", suggest(&action, known).replace('?', ""));
            item.problem_with_help(format_args!("has \"{action}\", which is not an action"), help);
        }
        actions.insert(action);
    }
    actions
}
