//! `roles.json`: the roles, what each may do, and the contexts that split a role by case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use runbook_core::diagnostic::Source;
use runbook_core::graph::Graph;
use unicode_normalization::UnicodeNormalization;

use super::field::{self, Field};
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
}

/// A way in which a role's rights depend on the record.
#[derive(Debug, Clone)]
pub struct Context {
    pub name: String,
    pub cases: Vec<Case>,
    keys: Vec<PermissionKey>,
}

/// `<capability>/<feature>`, or `<capability>/*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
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
    /// A feature is free text, so its letter case and the way its accents are stored do not count.
    pub fn new(capability: &str, feature: Option<&str>) -> Self {
        let feature = feature.map(str::trim).filter(|feature| !matches!(*feature, "" | "*"));
        let feature = feature.map(|feature| feature.to_lowercase().nfc().collect());
        Self { capability: capability.to_owned(), feature }
    }

    fn read(text: &str, field: &Field<'_>) -> Option<Self> {
        let key = text
            .split_once('/')
            .filter(|(capability, feature)| is_kebab_case(capability) && !feature.trim().is_empty())
            .map(|(capability, feature)| Self::new(capability, Some(feature)));
        if key.is_none() {
            let help = "write `<capability>/<feature>` or `<capability>/*`";
            field.problem_with_help(
                format_args!("has \"{text}\", which is no permission key"),
                help,
            );
        }
        key
    }

    fn wildcard(&self) -> Self {
        Self::new(&self.capability, None)
    }

    fn reaches(&self, other: &Self) -> bool {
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

    pub fn contexts(&self) -> &[Context] {
        &self.contexts
    }

    pub fn context_of(&self, key: &PermissionKey) -> Option<&Context> {
        self.contexts.iter().find(|context| context.keys.iter().any(|own| own.reaches(key)))
    }

    /// The roles whose actions on `key` are not the same in all of `cases`.
    pub(crate) fn varying(&self, key: &PermissionKey, cases: &[Case]) -> BTreeSet<&Role> {
        let by_case: Vec<Vec<Actions>> = cases
            .iter()
            .map(|case| {
                let general = self.granted(&key.wildcard(), case);
                let both = self.granted(key, case).into_iter().zip(general);
                both.map(|(exact, general)| exact.or(general).unwrap_or_default()).collect()
            })
            .collect();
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
        field::read(source, Self::read)
    }

    fn read(top: &Field<'_>) -> Self {
        match top.require("version").map(|version| (version.json(), version)) {
            Some((number, version)) if number != 1 && number != 2 => {
                version.problem("must be 1 or 2")
            }
            Some((number, version)) if number == 1 && top.get("contexts").is_some() => {
                version.problem("must be 2 in a file with `contexts`");
            }
            _ => {}
        }
        let mut registry = Self::default();
        top.entries_of("contexts").iter().for_each(|context| registry.add_context(context));

        let entries = top.entries_of("roles");
        if let Some(extra) = entries.get(MAX_ROLES) {
            extra.problem(format_args!("is past the limit of {MAX_ROLES} roles"));
            return registry;
        }
        let mut actions: Vec<String> =
            ["view", "create", "edit", "delete"].map(String::from).into();
        actions.extend(top.items_of("actions").iter().filter_map(Field::string));
        registry.roles = entries.iter().map(|role| Role::new(role.name())).collect();
        if !registry.roles.iter().any(Role::is_anonymous) {
            registry.roles.push(Role::anonymous());
        }
        registry.permissions = entries.iter().map(|role| registry.grants(role, &actions)).collect();
        registry.permissions.resize(registry.roles.len(), BTreeMap::new());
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
            Context { name: field.name().into(), cases: Vec::new(), keys: Vec::new() };
        for item in field.require("keys").map(|keys| keys.items()).unwrap_or_default() {
            let Some(key) = item.string().and_then(|key| PermissionKey::read(&key, &item)) else {
                continue;
            };
            let overlaps = |other: &PermissionKey| other.reaches(&key) || key.reaches(other);
            if let Some(other) = self.contexts.iter().find(|other| other.keys.iter().any(overlaps))
            {
                item.problem(format_args!(
                    "has {key}, which the context {} reaches too",
                    other.name
                ));
            }
            context.keys.push(key);
        }
        let cases = field.require("cases");
        for entry in cases.as_ref().map(Field::entries).unwrap_or_default() {
            let case = Case::new(entry.name());
            if let Some(other) = self.contexts.iter().find(|other| other.cases.contains(&case)) {
                entry.problem(format_args!("is also a case of the context {}", other.name));
            }
            context.cases.push(case);
        }
        if let Some(cases) = cases.filter(|cases| cases.is_object() && context.cases.is_empty()) {
            cases.problem("must hold at least one case");
        }
        self.contexts.push(context);
    }

    fn parents(&self, role: &Field<'_>) -> Vec<usize> {
        let parent = |item: &Field<'_>| {
            let name = Role::new(item.string()?.trim());
            let parent = self.roles.iter().position(|role| *role == name);
            if role.key() == "anonymous" {
                item.problem("must be empty: anonymous inherits nothing");
            } else if parent.is_none() {
                let message = format!("has \"{name}\", which is no role");
                item.problem_with_help(message, suggest(&name, &self.roles));
            }
            parent
        };
        role.items_of("inherits").iter().filter_map(parent).collect()
    }

    fn grants(&self, role: &Field<'_>, known: &[String]) -> BTreeMap<PermissionKey, Grant> {
        let entries = role.entries_of("permissions");
        for origin in role.entries_of("origins") {
            if !entries.iter().any(|entry| entry.key() == origin.key()) {
                origin.problem("has no entry in `permissions`");
            }
        }
        let grant = |entry: &Field<'_>| {
            let key = PermissionKey::read(entry.key(), entry)?;
            if !entry.is_object() {
                return Some((key, Grant::Always(actions(entry, known))));
            }
            let Some(context) = self.context_of(&key) else {
                entry.problem("lists actions by case, but belongs to no context");
                return None;
            };
            let by_case = entry.entries().into_iter().map(|of_case| {
                let case = Case::new(of_case.key().trim());
                if !context.cases.contains(&case) {
                    let message = format!("is not a case of {}", context.name);
                    of_case.problem_with_help(message, suggest(&case, &context.cases));
                }
                (case, actions(&of_case, known))
            });
            Some((key, Grant::ByCase(by_case.collect())))
        };
        entries.iter().filter_map(grant).collect()
    }
}

fn actions(list: &Field<'_>, known: &[String]) -> Actions {
    let action = |item: &Field<'_>| {
        let action = item.string()?;
        if !known.contains(&action) {
            let help = format!("{}; `actions` adds more", suggest(&action, known).replace('?', ""));
            item.problem_with_help(format_args!("has \"{action}\", which is no action"), help);
        }
        Some(action)
    };
    list.items().iter().filter_map(action).collect()
}
