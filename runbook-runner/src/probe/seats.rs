//! Which pass can bring a role up to a step.

use std::sync::Arc;

use runbook_format::request::Request;
use runbook_format::{Case, Outcome, PlannedCell, PlannedPass, Role};

use super::model::{Moment, Statement};
use super::route;
use super::rules::Rules;

/// The pass that a probe runs in.
#[derive(Clone)]
pub(super) struct Seat {
    pub(super) plan: Arc<PlannedPass>,
    /// Whether no run has this pass, so that its role may be unable to build the case's data.
    pub(super) is_improvised: bool,
}

/// The passes of one runbook.
pub(super) struct Seats<'a> {
    pub(super) rules: &'a Rules<'a>,
    /// Those whose role may do most come first.
    pub(super) passes: Vec<Arc<PlannedPass>>,
}

/// The cell of `step`, if it has something to run.
pub(super) fn live_cell(pass: &PlannedPass, step: usize) -> Option<PlannedCell> {
    pass.cell(step).filter(|&cell| pass.has_test(cell))
}

/// The same, if the step is to let the role in.
pub(super) fn open_cell(pass: &PlannedPass, step: usize) -> Option<PlannedCell> {
    live_cell(pass, step).filter(|cell| !cell.outcome.closes_branch())
}

impl Seat {
    pub(super) fn of(plan: &Arc<PlannedPass>) -> Self {
        Self { plan: plan.clone(), is_improvised: false }
    }
}

impl<'a> Seats<'a> {
    pub(super) fn new(rules: &'a Rules<'a>, passes: &[PlannedPass]) -> Self {
        let mut passes: Vec<_> = passes.iter().cloned().map(Arc::new).collect();
        passes.sort_by_key(|pass| {
            let role = pass.key.role.as_ref();
            (
                role.is_some_and(Role::is_anonymous),
                std::cmp::Reverse(role.map(|it| rules.power(it))),
            )
        });
        Self { rules, passes }
    }

    /// What `roles.json` says against the cell, if it is allowed only for want of a role line.
    pub(super) fn doubt(&self, pass: &PlannedPass, step: usize) -> Option<Statement> {
        live_cell(pass, step).filter(|cell| cell.line.is_none())?;
        let (api, request) = route::of_step(&self.rules.script.steps[step])?;
        route::successful_row(api)?;
        self.rules.against_default(request, step, pass.key.role.as_ref()?, pass.data_case.as_ref())
    }

    /// The passes in which the step works as written, the best first.
    pub(super) fn hosts(&self, step: usize) -> Vec<Arc<PlannedPass>> {
        let is_host = |pass: &&Arc<PlannedPass>| {
            live_cell(pass, step).is_some_and(|cell| cell.outcome == Outcome::Allowed)
                && self.doubt(pass, step).is_none()
        };
        self.passes.iter().filter(is_host).cloned().collect()
    }

    pub(super) fn pass_of(&self, role: &Role, case: Option<&Case>) -> Option<&Arc<PlannedPass>> {
        let mut passes = self.passes.iter();
        passes.find(|pass| pass.key.role.as_ref() == Some(role) && pass.data_case.as_ref() == case)
    }

    /// The cell that speaks for `role` in `case`. A role that runs once has the same in each.
    pub(super) fn cell_of(
        &self,
        role: &Role,
        case: Option<&Case>,
        step: usize,
    ) -> Option<PlannedCell> {
        let runs_once = |pass: &&Arc<PlannedPass>| {
            pass.key.role.as_ref() == Some(role)
                && pass.key.case.as_ref().is_some_and(Case::is_once)
        };
        self.pass_of(role, case).or_else(|| self.passes.iter().find(runs_once))?.cell(step)
    }

    /// The role's own pass where that gets far enough, since its data is then of `case` for this
    /// very role. Else the pass of one of `hosts`.
    pub(super) fn find(
        &self,
        role: &Role,
        case: Option<&Case>,
        at: (usize, Moment),
        request: &Request,
        hosts: &[Arc<PlannedPass>],
    ) -> Option<Seat> {
        if let Some(own) = self.pass_of(role, case).filter(|own| self.reaches(own, at, request)) {
            return Some(Seat::of(own));
        }
        let need = self.rules.need(request, at.0);
        let depends_on_case =
            self.rules.has(role, None, &need) && !self.rules.has(role, case, &need);
        if depends_on_case && case.is_some_and(|case| self.rules.is_relative(case)) {
            return None;
        }
        if let Some(host) = hosts.iter().find(|host| host.data_case.as_ref() == case) {
            return Some(Seat::of(host));
        }
        let runs_once =
            |host: &&Arc<PlannedPass>| host.key.case.as_ref().is_some_and(Case::is_once);
        let mut plan =
            PlannedPass::clone(hosts.iter().find(runs_once).filter(|_| depends_on_case)?);
        plan.data_case = case.cloned();
        Some(Seat { plan: Arc::new(plan), is_improvised: true })
    }

    /// Whether the steps above that `pass` is kept from only read, and give `request` no name.
    pub(super) fn reaches(
        &self,
        pass: &PlannedPass,
        (step, moment): (usize, Moment),
        request: &Request,
    ) -> bool {
        let (script, tree) = (self.rules.script, &self.rules.runbook.tree);
        if open_cell(pass, step).is_some() {
            return true;
        }
        let given: Vec<_> = script.steps[step].given_requests().collect();
        let mut names = request.names();
        names.extend(given.iter().flat_map(|setup| setup.request.names()));
        let can_be_left_out = |other: usize| {
            let step = &script.steps[other];
            let only_reads = route::of_step(step).is_some_and(|(_, it)| it.method.is_safe());
            let gives_a_name = names.iter().any(|name| {
                script.names.captured_by(name).contains(&other)
                    && !script
                        .preconditions
                        .iter()
                        .any(|it| it.checks.capturable().iter().any(|(own, _)| own == name))
            });
            only_reads && step.given.is_empty() && step.by_hand.is_none() && !gives_a_name
        };
        let is_before =
            |other| tree.descends(step, other) || other == step && moment != Moment::BeforeTheStep;
        // A write that works only in part may make nothing for the request to name.
        let makes_less = |other: usize| {
            let cell = open_cell(pass, other).filter(|cell| cell.outcome == Outcome::Partial);
            let step = route::of_step(&script.steps[other]).filter(|(_, it)| !it.method.is_safe());
            cell.zip(step).is_some_and(|(cell, (api, _))| {
                let own = api.expected.of(cell).checks.capturable();
                let is_lost = |name: &&str| {
                    script.names.captured_by(name).contains(&other)
                        && own.iter().all(|it| it.0 != *name)
                };
                names.iter().any(is_lost)
            })
        };
        given.iter().all(|setup| setup.account.is_some())
            && !(0..script.steps.len()).any(|other| is_before(other) && makes_less(other))
            && (0..script.steps.len())
                .filter(|&other| is_before(other) && open_cell(pass, other).is_none())
                .all(can_be_left_out)
    }
}
