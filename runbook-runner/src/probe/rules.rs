//! What the role lines and `roles.json` say of a request that no cell tests.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use runbook_format::config::{PermissionKey, Registry};
use runbook_format::request::Request;
use runbook_format::script::{Script, SetupRequest};
use runbook_format::{Case, PlannedCell, Role, Runbook};

use super::catalog::Catalog;
use super::model::{Rule, Statement, in_case};
use super::route::{self, Route};

type Actions = BTreeSet<String>;

const VIEW: &str = "view";

/// What `roles.json` must give a role for a request.
#[derive(Clone)]
pub(super) enum Need {
    Action(String),
    /// A `PUT` that makes the record.
    CreateOrEdit,
    MoreThanView,
    Anything,
}

impl Need {
    pub(super) fn view() -> Self {
        Self::Action(VIEW.into())
    }

    fn is_met_by(&self, actions: &Actions) -> bool {
        match self {
            Self::Action(action) => actions.contains(action),
            Self::CreateOrEdit => actions.contains("create") || actions.contains("edit"),
            Self::MoreThanView => actions.iter().any(|action| action != VIEW),
            Self::Anything => !actions.is_empty(),
        }
    }

    fn lack(&self) -> String {
        match self {
            Self::Action(action) => format!("no `{action}`"),
            Self::CreateOrEdit => "no `create` or `edit`".into(),
            Self::MoreThanView => "nothing besides `view`".into(),
            Self::Anything => "nothing".into(),
        }
    }
}

/// The rules for one runbook.
pub(super) struct Rules<'a> {
    pub(super) runbook: &'a Runbook,
    pub(super) script: &'a Script,
    pub(super) catalog: &'a Catalog,
    registry: Option<&'a Registry>,
    /// What each role may do on the runbook's key, by case. `None` has what it may in any case.
    granted: BTreeMap<Option<Case>, BTreeMap<&'a Role, Actions>>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(
        runbook: &'a Runbook,
        script: &'a Script,
        catalog: &'a Catalog,
        registry: Option<&'a Registry>,
    ) -> Self {
        let (key, mut granted) = (runbook.permission_key(), BTreeMap::new());
        if let Some(registry) = registry {
            granted.insert(None, in_any_case(registry, &key));
            for case in &runbook.front.cases {
                let by_role = registry.roles().iter().zip(registry.permitted(&key, case));
                granted.insert(Some(case.clone()), by_role.collect());
            }
        }
        Self { runbook, script, catalog, registry, granted }
    }

    fn actions(&self, role: &Role, case: Option<&Case>) -> Option<&Actions> {
        self.granted.get(&case.cloned())?.get(role)
    }

    /// With no `case`, in any.
    pub(super) fn has(&self, role: &Role, case: Option<&Case>, need: &Need) -> bool {
        self.actions(role, case).is_some_and(|actions| need.is_met_by(actions))
    }

    /// How much `role` may do in all cases together. The role that may do most is the best host.
    pub(super) fn power(&self, role: &Role) -> usize {
        self.granted.values().filter_map(|by_role| by_role.get(role)).map(Actions::len).sum()
    }

    pub(super) fn need(&self, request: &Request, step: usize) -> Need {
        let last = route::segments(request).pop().unwrap_or_default().to_lowercase();
        let mut known = self.registry.map(Registry::actions).unwrap_or_default().iter();
        match request.method {
            ref method if method.is_safe() => Need::view(),
            Method::PUT if self.makes_something(step) => Need::CreateOrEdit,
            Method::PUT | Method::PATCH => Need::Action("edit".into()),
            Method::DELETE => Need::Action("delete".into()),
            _ => known
                .find(|action| names_action(&last, action))
                .map_or(Need::MoreThanView, |action| Need::Action(action.clone())),
        }
    }

    fn makes_something(&self, step: usize) -> bool {
        let status =
            self.script.steps[step].as_api().and_then(|api| api.expected.common().checks.status);
        status.is_some_and(|status| status.value.allows(201))
    }

    /// Whether the project has roles, but tells no role's own records from those of others.
    pub(super) fn says_nothing_of_owners(&self) -> bool {
        self.registry.is_some_and(|registry| registry.contexts().is_empty())
    }

    /// Whether the path names a record that the runbook's cases are about.
    pub(super) fn case_counts(&self, request: &Request) -> bool {
        let captures = |of_a_case: bool| -> Vec<&str> {
            let blocks =
                self.script.preconditions.iter().filter(|it| it.case.is_some() == of_a_case);
            blocks.flat_map(|setup| setup.checks.capturable()).map(|(name, _)| name).collect()
        };
        let (of_cases, of_all) = (captures(true), captures(false));
        let is_record = |name: &String| {
            let name = name.as_str();
            of_cases.is_empty() || of_cases.contains(&name) || !of_all.contains(&name)
        };
        !self.runbook.front.cases.is_empty()
            && route::path_names(request)
                .iter()
                .any(|name| is_record(name) && !runbook_format::is_variable_name(name))
    }

    /// The cell's role line, if it keeps the role out.
    pub(super) fn line(&self, cell: PlannedCell) -> Option<Rule> {
        let line = &self.runbook.steps[cell.step].role_lines[cell.line?];
        if !cell.outcome.closes_branch() {
            return Some(Rule::Allowed);
        }
        let text = format!(
            "{} is {} for {}",
            self.runbook.steps[cell.step].id.value, cell.outcome, line.role.value
        );
        Some(Rule::Denied(Statement { text, span: line.outcome.span }))
    }

    /// For `role`, which has no role line there. `allowed` are the roles that the step lets in.
    pub(super) fn of_registry(
        &self,
        request: &Request,
        step: usize,
        role: &Role,
        case: Option<&Case>,
        allowed: &[&Role],
    ) -> Rule {
        let (route, span) = (Route::of(request), request.target.span);
        let case = case.filter(|_| self.case_counts(request));
        let mut need = self.need(request, step);
        let is_let_in = self.catalog.letting_in(&route, role).next().is_some();
        if case.is_none() && (is_let_in || self.other_key_allows(&route, role, &need)) {
            return Rule::Allowed;
        }
        // Where a role gets in without the action, `roles.json` does not speak of this request.
        let describes =
            |need: &Need| !allowed.is_empty() && allowed.iter().all(|it| self.has(it, None, need));
        if !describes(&need) {
            need = Need::Anything;
        }
        if describes(&need) && !self.has(role, case, &need) {
            return Rule::Denied(Statement { text: self.lack(role, case, &need), span });
        }
        if role.is_anonymous() && self.catalog.closed_to_anonymous.contains(&route) {
            let text = "another step expects anonymous to be refused there".into();
            return Rule::Denied(Statement { text, span });
        }
        if self.has(role, case, &self.need(request, step)) || is_let_in {
            Rule::Allowed
        } else {
            Rule::Unstated
        }
    }

    /// For a cell that is allowed only since it has no role line: what `roles.json` plainly says
    /// against it. A `POST` may be a search, and a `GET` may be public, so neither is plain.
    pub(super) fn against_default(
        &self,
        request: &Request,
        step: usize,
        role: &Role,
        case: Option<&Case>,
    ) -> Option<Statement> {
        let need = self.need(request, step);
        let case = case.filter(|_| self.case_counts(request));
        let is_named = matches!(need, Need::Action(_));
        let is_plain = if case.is_some() && self.has(role, None, &need) {
            is_named && (route::ends_in_a_name(request) || request.method == Method::POST)
        } else {
            let route = Route::of(request);
            let mut others = self.granted.get(&None)?.values();
            !request.method.is_safe()
                && (is_named || self.makes_something(step))
                && !role.is_anonymous()
                && !self.has(role, None, &Need::MoreThanView)
                && others.any(|actions| need.is_met_by(actions))
                && !self.other_key_allows(&route, role, &need)
                && self.catalog.letting_in(&route, role).all(|id| *id == self.runbook.id)
        };
        let text = self.lack(role, case, &need);
        (is_plain && !self.has(role, case, &need))
            .then_some(Statement { text, span: request.target.span })
    }

    /// One path may serve several features.
    fn other_key_allows(&self, route: &Route, role: &Role, need: &Need) -> bool {
        let Some(registry) = self.registry else { return false };
        let own = self.runbook.permission_key();
        let mut keys = self.catalog.keys.get(route.path()).into_iter().flatten();
        keys.any(|key| {
            *key != own && in_any_case(registry, key).get(role).is_some_and(|it| need.is_met_by(it))
        })
    }

    pub(super) fn lack(&self, role: &Role, case: Option<&Case>, need: &Need) -> String {
        let (key, lack) = (self.runbook.permission_key(), need.lack());
        format!("roles.json gives {role} {lack} on {key}{}", in_case(case))
    }

    /// Whether the data of `case` is built around the pass's role, and so is of another case for
    /// any other role.
    pub(super) fn is_relative(&self, case: &Case) -> bool {
        let of_case = |setup: &&SetupRequest| setup.case.as_ref() == Some(case);
        let is_of_role = |name: &String| name == "role" || name.starts_with("my ");
        let mut blocks = self.script.preconditions.iter().filter(of_case).peekable();
        if blocks.peek().is_none() {
            // A function builds it, so only its name can tell.
            return ["own", "self", "mine"].iter().any(|word| case.as_str().starts_with(word));
        }
        blocks.any(|setup| setup.account.is_none() || setup.names.iter().any(is_of_role))
    }
}

fn in_any_case<'r>(registry: &'r Registry, key: &PermissionKey) -> BTreeMap<&'r Role, Actions> {
    let cases =
        registry.context_of(key).map_or(vec![Case::once()], |context| context.cases.clone());
    let mut all = BTreeMap::<_, Actions>::new();
    for case in &cases {
        for (role, actions) in registry.roles().iter().zip(registry.permitted(key, case)) {
            all.entry(role).or_default().extend(actions);
        }
    }
    all
}

/// `approve`, `approval` and `approvals` all name the action `approve`.
fn names_action(segment: &str, action: &str) -> bool {
    let segment = segment.rsplit(':').next().unwrap_or_default().replace('_', "-");
    let action = action.to_lowercase().replace('_', "-");
    let stem = action.strip_suffix('e').unwrap_or(&action);
    let is_noun = segment.strip_prefix(stem).is_some_and(|end| ["al", "als"].contains(&end));
    action != VIEW && (segment == action || is_noun)
}
