//! Derives the probes of one runbook.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use reqwest::Method;
use runbook_core::diagnostic::Spanned;
use runbook_format::config::ProbeKind;
use runbook_format::request::{Redirects, Request};
use runbook_format::script::ApiStep;
use runbook_format::template::Template;
use runbook_format::{Case, Outcome, PassKey, PlannedPass, Role};

use super::model::{Aim, Moment, Probe, Rule, Statement};
use super::report::label;
use super::route::{self, Route};
use super::rules::{Need, Rules};
use super::seats::{Seat, Seats, live_cell, open_cell};
use super::{ownership, records};
use crate::auth::Forgery;
use crate::selection::LoadedRunbook;

const METHODS: [Method; 5] =
    [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];

/// What the plan depends on, beside the runbook.
pub(super) struct Means {
    /// Those of `roles.json`, each with whether it can sign in.
    pub(super) roles: Vec<(Role, bool)>,
    pub(super) has_document: bool,
    pub(super) is_in_process: bool,
    /// A real user gets at most one wrong password in a run, since more could lock it out.
    pub(super) may_try_password: bool,
}

#[derive(Default)]
pub(super) struct Planned {
    /// The probes of each pass, by its key and the case of its data.
    pub(super) series: BTreeMap<(PassKey, Option<Case>), (Seat, Vec<Probe>)>,
    /// Each probe that has no way to run, and why.
    pub(super) skipped: Vec<(String, String)>,
}

struct Planner<'a> {
    rules: &'a Rules<'a>,
    seats: Seats<'a>,
    means: &'a mut Means,
    planned: Planned,
    /// Each of these gets its probes once, however many steps have it.
    forged_routes: HashSet<Route>,
    other_routes: HashSet<Route>,
    listed_records: BTreeSet<(String, Role, Option<Case>)>,
}

/// A step that probes can be derived from.
struct Source<'a> {
    step: usize,
    api: &'a ApiStep,
    request: &'a Request,
    hosts: Vec<Arc<PlannedPass>>,
}

impl Source<'_> {
    fn reader(&self, case: Option<&Case>) -> Option<Role> {
        let in_case = self.hosts.iter().find(|host| host.data_case.as_ref() == case);
        let runs_once =
            self.hosts.iter().find(|host| host.key.case.as_ref().is_none_or(Case::is_once));
        runs_once.or(in_case).or(self.hosts.first())?.key.role.clone()
    }

    fn allowed(&self) -> Vec<&Role> {
        self.hosts.iter().filter_map(|host| host.key.role.as_ref()).collect()
    }
}

pub(super) fn plan(loaded: &LoadedRunbook, rules: &Rules<'_>, means: &mut Means) -> Planned {
    let mut planner = Planner {
        rules,
        seats: Seats::new(rules, &loaded.plan.passes),
        means,
        planned: Planned::default(),
        forged_routes: HashSet::new(),
        other_routes: HashSet::new(),
        listed_records: BTreeSet::new(),
    };
    for &step in rules.runbook.tree.order() {
        let Some((api, request)) = route::of_step(&rules.script.steps[step]) else { continue };
        if loaded.module.waiver(&rules.runbook.steps[step].id.value).is_some()
            || rules.catalog.is_about_the_session(rules.runbook, rules.script, step)
        {
            continue;
        }
        let source = Source { step, api, request, hosts: planner.seats.hosts(step) };
        planner.own_cells(&source);
        if route::successful_row(api).is_some() && !source.hosts.is_empty() {
            planner.untested_roles(&source);
            planner.planned.skipped.extend(ownership::gap(rules, step, request));
            planner.credentials(&source);
            planner.lists(&source);
            planner.hidden_keys(&source);
            planner.wrong_parents(&source);
            if planner.means.has_document {
                planner.documented(&source);
            }
        }
    }
    planner.planned
}

impl Planner<'_> {
    fn add(
        &mut self,
        seat: &Seat,
        source: &Source<'_>,
        role: Option<&Role>,
        moment: Moment,
        aim: Aim,
    ) {
        let (plan, case) = (&seat.plan, seat.plan.data_case.as_ref());
        let is_of_another =
            role != plan.key.role.as_ref() || matches!(aim, Aim::Credentials { .. });
        let needs_control = is_of_another && matches!(aim, Aim::Role(_) | Aim::Credentials { .. });
        let probe = Probe {
            step: source.step,
            moment,
            role: role.cloned(),
            reader: source.reader(case),
            aim,
        };
        let key = (plan.key.clone(), case.cloned());
        let (_, probes) =
            self.planned.series.entry(key).or_insert_with(|| (seat.clone(), Vec::new()));
        if needs_control
            && !probes.iter().any(|it| it.step == source.step && matches!(it.aim, Aim::Control))
        {
            probes.push(Probe { moment: Moment::AfterTheStep, aim: Aim::Control, ..probe.clone() });
        }
        probes.push(probe);
    }

    fn skip(
        &mut self,
        kind: ProbeKind,
        step: usize,
        role: &Role,
        case: Option<&Case>,
        why: String,
    ) {
        let step = &self.rules.runbook.steps[step].id.value;
        self.planned.skipped.push((label(kind, step, &Some(role.clone()), &case.cloned()), why));
    }

    /// Each role in each case.
    fn everyone(&self) -> Vec<(Role, Option<Case>)> {
        let mut cases: Vec<_> = self.rules.runbook.front.cases.iter().cloned().map(Some).collect();
        if cases.is_empty() {
            cases.push(None);
        }
        let roles = self.means.roles.iter();
        roles.flat_map(|(role, _)| cases.iter().map(|case| (role.clone(), case.clone()))).collect()
    }

    /// Adds the probes in a pass that gets `role` to the step with the names of `request`.
    fn seat(
        &mut self,
        source: &Source<'_>,
        (role, case): (&Role, Option<&Case>),
        moment: Moment,
        request: &Request,
        aims: Vec<Aim>,
    ) {
        let Some(kind) = aims.first().map(Aim::kind) else { return };
        let need = self.rules.need(request, source.step);
        if !self.means.roles.contains(&(role.clone(), true)) {
            self.skip(kind, source.step, role, case, format!("nothing says how {role} signs in"));
        } else if let Some(seat) =
            self.seats.find(role, case, (source.step, moment), request, &source.hosts)
        {
            for aim in aims {
                self.add(&seat, source, Some(role), moment, aim);
            }
        } else if self.rules.has(role, None, &need) {
            // A role that lacks the action in every case has been probed in another.
            self.skip(
                kind,
                source.step,
                role,
                case,
                "no pass builds this case for the role".into(),
            );
        }
    }

    /// The denied cells, for what their refusals do and hold, and the cells that `roles.json` doubts.
    fn own_cells(&mut self, source: &Source<'_>) {
        for pass in self.seats.passes.clone() {
            let Some(cell) = live_cell(&pass, source.step) else { continue };
            let rule = match self.seats.doubt(&pass, source.step) {
                Some(statement) => Some(Rule::Denied(statement)),
                None if cell.outcome == Outcome::Denied => self.rules.line(cell),
                None => None,
            };
            if let Some(rule) = rule {
                let role = pass.key.role.as_ref();
                self.add(&Seat::of(&pass), source, role, Moment::BeforeTheStep, Aim::Role(rule));
            }
        }
    }

    /// `None` if a run tests it.
    fn rule(&self, source: &Source<'_>, role: &Role, case: Option<&Case>) -> Option<Rule> {
        let cell = self.seats.cell_of(role, case, source.step);
        if cell.is_some_and(|cell| cell.closed_by.is_none()) {
            return None;
        }
        let of_registry =
            || self.rules.of_registry(source.request, source.step, role, case, &source.allowed());
        Some(cell.and_then(|cell| self.rules.line(cell)).unwrap_or_else(of_registry))
    }

    fn untested_roles(&mut self, source: &Source<'_>) {
        for (role, case) in self.everyone() {
            let rule =
                self.rule(source, &role, case.as_ref()).filter(|rule| *rule != Rule::Allowed);
            if let Some(rule) = rule.filter(|_| !role.is_anonymous()) {
                let aims = vec![Aim::Role(rule)];
                self.seat(
                    source,
                    (&role, case.as_ref()),
                    Moment::BeforeTheStep,
                    source.request,
                    aims,
                );
            }
        }
    }

    fn credentials(&mut self, source: &Source<'_>) {
        let (host, anonymous) = (&source.hosts[0], Role::anonymous());
        let account = self.rules.script.steps[source.step].account.as_ref();
        if account.or(host.key.role.as_ref()).is_none_or(Role::is_anonymous)
            || !self.forged_routes.insert(Route::of(source.request))
        {
            return;
        }
        let case = host.data_case.as_ref();
        let cell = self.seats.cell_of(&anonymous, case, source.step);
        let untested = self.rule(source, &anonymous, case);
        let mut forgeries = Vec::new();
        if untested.is_some() {
            forgeries.push(None);
        }
        let rule = untested.or_else(|| self.rules.line(cell?)).unwrap_or(Rule::Allowed);
        match rule {
            Rule::Allowed => return,
            Rule::Unstated => {}
            Rule::Denied(_) => forgeries.extend([Some(Forgery::Garbage), Some(Forgery::Altered)]),
        }
        for forgery in forgeries {
            let may_try_password = forgery == Some(Forgery::Altered)
                && std::mem::take(&mut self.means.may_try_password);
            let aim = Aim::Credentials { forgery, rule: rule.clone(), may_try_password };
            self.add(&Seat::of(host), source, Some(&anonymous), Moment::BeforeTheStep, aim);
        }
    }

    /// One for each list of the project that is not below the record `name`.
    fn list_aims(
        &self,
        name: Option<&String>,
        hidden_keys: &[String],
        rule: &Statement,
    ) -> Vec<Aim> {
        let lists = self.rules.catalog.lists.values();
        let lists =
            lists.filter(|list| name.is_none_or(|name| !list.names().contains(&name.as_str())));
        let aim = |list: &Request| Aim::List {
            request: Arc::new(list.clone()),
            name: name.cloned(),
            hidden_keys: hidden_keys.to_vec(),
            rule: rule.clone(),
        };
        lists.map(aim).collect()
    }

    fn lists(&mut self, source: &Source<'_>) {
        let Some(name) = route::path_names(source.request).pop() else { return };
        let reads_it =
            source.request.method == Method::GET && route::ends_in_a_name(source.request);
        let (rules, view) = (self.rules, Need::view());
        for (role, case) in self.everyone() {
            let case = case.as_ref();
            let line = self
                .seats
                .cell_of(&role, case, source.step)
                .filter(|_| reads_it)
                .and_then(|cell| rules.line(cell));
            let rule = match line {
                _ if rules.has(&role, case, &view) || self.reads(&role, case, &name) => continue,
                Some(Rule::Denied(statement)) => statement,
                _ if rules.case_counts(source.request)
                    && source.allowed().iter().all(|it| rules.has(it, None, &view)) =>
                {
                    Statement {
                        text: rules.lack(&role, case, &view),
                        span: source.request.target.span,
                    }
                }
                _ => continue,
            };
            if self.listed_records.insert((name.clone(), role.clone(), case.cloned())) {
                let aims = self.list_aims(Some(&name), &[], &rule);
                let read = Request { method: Method::GET, ..source.request.clone() };
                self.seat(source, (&role, case), Moment::BeforeTheStep, &read, aims);
            }
        }
    }

    /// Whether some step lets `role` at the record `name` after all.
    fn reads(&self, role: &Role, case: Option<&Case>, name: &String) -> bool {
        let Some(pass) = self.seats.pass_of(role, case) else { return false };
        self.rules.script.steps.iter().enumerate().any(|(index, step)| {
            route::of_step(step).is_some_and(|(api, request)| {
                route::path_names(request).contains(name)
                    && route::successful_row(api).is_some()
                    && open_cell(pass, index).is_some()
                    && self.seats.doubt(pass, index).is_none()
            })
        })
    }

    fn hidden_keys(&mut self, source: &Source<'_>) {
        for pass in self.seats.passes.clone() {
            let Some(cell) = live_cell(&pass, source.step) else { continue };
            let (Some(line), Outcome::Partial) = (cell.line, cell.outcome) else { continue };
            let mut keys = records::absent_keys(&source.api.expected.of(cell).checks);
            let for_all = records::absent_keys(&source.api.expected.common().checks);
            keys.retain(|key| !for_all.contains(key));
            if keys.is_empty() || source.request.method == Method::DELETE {
                continue;
            }
            let span = self.rules.runbook.steps[source.step].role_lines[line].outcome.span;
            let rule = Statement { text: "its role line says that the key is absent".into(), span };
            let name = route::path_names(source.request)
                .pop()
                .filter(|_| route::ends_in_a_name(source.request));
            for aim in self.list_aims(name.as_ref(), &keys, &rule) {
                self.add(
                    &Seat::of(&pass),
                    source,
                    pass.key.role.as_ref(),
                    Moment::AfterTheStep,
                    aim,
                );
            }
        }
    }

    fn wrong_parents(&mut self, source: &Source<'_>) {
        let names = route::path_names(source.request);
        let [.., parent, child] = &names[..] else { return };
        // A user is no child of the team that it joins.
        let makers = records::makers(self.rules.script, child);
        if !makers.iter().any(|(request, _)| request.names().contains(&parent.as_str())) {
            return;
        }
        let mut roles = BTreeSet::new();
        for host in &source.hosts {
            let (Some(role), Some(case)) = (&host.key.role, &host.data_case) else { continue };
            let need = self.rules.need(source.request, source.step);
            let is_kept_out = |other: &&Case| {
                let cell = self.seats.cell_of(role, Some(other), source.step);
                *other != case
                    && (cell.is_some_and(|cell| {
                        cell.closed_by.is_some() || cell.outcome.closes_branch()
                    }) || self.rules.has(role, Some(case), &need)
                        && !self.rules.has(role, Some(other), &need))
            };
            let Some(other) = self.rules.runbook.front.cases.iter().find(is_kept_out) else {
                continue;
            };
            let at = (source.step, Moment::BeforeTheStep);
            let donor = self.seats.find(role, Some(other), at, source.request, &source.hosts);
            let Some(donor) = donor.filter(|_| roles.insert(role)) else { continue };
            if self.means.is_in_process {
                let why = "each pass has an app of its own, so none has another's records".into();
                self.skip(ProbeKind::WrongParent, source.step, role, Some(case), why);
                continue;
            }
            let aim = Aim::WrongParent {
                donor: donor.plan,
                parent: parent.clone(),
                child: child.clone(),
            };
            self.add(&Seat::of(host), source, Some(role), Moment::BeforeTheStep, aim);
        }
    }

    fn documented(&mut self, source: &Source<'_>) {
        // The role that may do least is the one that must not set what is `readOnly`.
        let signed_in =
            source.hosts.iter().rfind(|it| !it.key.role.as_ref().is_some_and(Role::is_anonymous));
        let host = signed_in.unwrap_or(&source.hosts[0]);
        let (seat, role) = (Seat::of(host), host.key.role.as_ref());
        self.add(&seat, source, role, Moment::BeforeTheStep, Aim::Documented);
        if source.request.method == Method::GET && source.api.rows.is_none() {
            self.add(&seat, source, role, Moment::AfterCleanup, Aim::Gone);
        }
        self.other_methods(source, source.request, Moment::BeforeTheStep);
        // A record that the step makes may have its path only in a read-back, or in Cleanup.
        let script = self.rules.script;
        let read_backs = source.api.expected.common().read_backs().map(|it| &it.request);
        for request in read_backs.chain(script.cleanup.iter().map(|setup| &setup.request)) {
            let is_made_here =
                |name: &String| script.names.captured_by(name).first() == Some(&source.step);
            if request.service.is_none()
                && source.api.rows.is_none()
                && route::path_names(request).last().is_some_and(is_made_here)
            {
                self.other_methods(source, request, Moment::AfterTheStep);
            }
        }
    }

    fn other_methods(&mut self, source: &Source<'_>, on: &Request, moment: Moment) {
        for method in METHODS {
            let target = Spanned::new(Template::new(&route::path(on)), on.target.span);
            let headers = on
                .headers
                .iter()
                .filter(|(name, _)| name != "content-type" && !name.as_str().starts_with("if-"));
            let request = Request {
                method,
                service: None,
                target,
                headers: headers.cloned().collect(),
                body: None,
                redirects: Redirects::Stop,
            };
            let route = Route::of(&request);
            if self.rules.catalog.sent.contains(&route)
                || on.target.value.as_name().is_some()
                || !self.other_routes.insert(route)
            {
                continue;
            }
            let (request, need) =
                (Arc::new(request.clone()), self.rules.need(&request, source.step));
            let roles: Vec<_> = self.means.roles.iter().map(|(role, _)| role.clone()).collect();
            let allowed: Vec<_> =
                roles.iter().filter(|role| self.rules.has(role, None, &need)).collect();
            for (role, case) in self.everyone() {
                let rule =
                    self.rules.of_registry(&request, source.step, &role, case.as_ref(), &allowed);
                // Nothing could clean up after a write that may well be allowed.
                if matches!(rule, Rule::Denied(_))
                    || rule == Rule::Unstated && request.method.is_safe()
                {
                    let aims = vec![Aim::OtherMethod { request: request.clone(), rule }];
                    self.seat(source, (&role, case.as_ref()), moment, &request, aims);
                }
            }
        }
    }
}
