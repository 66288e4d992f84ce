//! One ui cell: its page, its Actions and its checks.

use std::sync::Arc;
use std::time::Duration;

use runbook_browser::WatchFrom;
use runbook_format::phrases::ui::{Action, UiCheck};
use runbook_format::script::{UiClaim, UiStep};
use runbook_format::{Outcome, PlannedCell};

use crate::browser::{PassBrowser, PassPage, Patience, Tracer, browser_error};
use crate::user_code::UserCode;
use crate::{Error, Result};

struct UiCell<'a> {
    step: &'a UiStep,
    cell: PlannedCell,
    page: &'a PassPage,
    code: &'a mut UserCode,
    tracer: Tracer<'a>,
}

/// `by_hand` is the index of the function that runs the step, if one does.
pub(super) async fn run(
    step: &UiStep,
    by_hand: Option<usize>,
    cell: PlannedCell,
    browser: &Arc<PassBrowser>,
    code: &mut UserCode,
) -> Result {
    let page = PassPage::of_steps(browser).await;
    // A call that found no fixture is the likely cause of whatever else went wrong.
    let all_answered = || browser.mock().map_or(Ok(()), |mock| mock.check_answered());
    let page = all_answered().and(page)?;
    if let Some(mock) = browser.mock() {
        mock.begin(&browser.pass.context.runbook.steps[cell.step].id.value);
    }
    let tracer = Tracer::new(page.driver(), &browser.pass);
    let mut ui_cell = UiCell { step, cell, page: &page, code, tracer };
    let result = ui_cell.run(by_hand).await;
    let in_bounds = page.driver().check_bounds().map_err(browser_error);
    let result = all_answered().and(in_bounds).and(result).inspect_err(|_| page.note_change());
    ui_cell.tracer.finish(result.is_ok()).await;
    result
}

impl UiCell<'_> {
    async fn run(&mut self, by_hand: Option<usize>) -> Result {
        if by_hand.is_none() {
            let read_backs =
                self.step.expected.of(self.cell).iter().filter_map(|claim| match claim {
                    UiClaim::ReadBack(read_back) => Some(&**read_back),
                    _ => None,
                });
            self.code.checker(&self.page.browser.pass).read_before(read_backs).await?;
        }
        self.arrive(by_hand.is_none()).await?;
        if let Some(function) = by_hand {
            self.page.settle().await?;
            return self.code.step(function).await;
        }
        if self.cell.outcome.closes_branch() {
            return self.run_shut_out().await;
        }
        self.actions(&self.step.actions).await?;
        self.expected(Patience::Wait).await
    }

    /// Opens the step's page, and starts to watch it.
    async fn arrive(&mut self, is_watched: bool) -> Result {
        let (step, page) = (self.step, self.page);
        let checks =
            if is_watched { leading_checks(step.expected.of(self.cell)) } else { Vec::new() };
        let opens_a_page =
            step.actions.first().and_then(as_action).is_some_and(Action::loads_a_page);
        let from = if opens_a_page { WatchFrom::NextPage } else { WatchFrom::Now };
        let Some(route) = &step.page else { return page.watch(&checks, from).await };
        let stays = step.actions.iter().filter_map(as_action).any(|it| matches!(it, Action::Stay));
        self.tracer.begin("Page: ", route.span).await;
        let arrived: Result = async {
            let url = page.address(&route.value)?;
            if page.is_at(&url, self.cell.step, stays).await? {
                page.watch(&checks, from).await?;
            } else {
                page.watch(&checks, WatchFrom::NextPage).await?;
                page.go_to(&url).await?;
            }
            page.check_status().await.map(drop)
        }
        .await;
        self.tracer.end(arrived.is_ok());
        arrived.map_err(|error| error.at(route.span))
    }

    /// A role that is shut out may be stopped at the page, at any Action, or after the last.
    async fn run_shut_out(&mut self) -> Result {
        let (actions, expected) = (&self.step.actions, self.step.expected.of(self.cell));
        let mut checks = Vec::new();
        for claim in expected {
            if let UiClaim::Check(check) = claim {
                checks.push(&check.value);
            }
        }
        // What is absent here may well be on the screen that the Actions lead to.
        let absences = checks.iter().filter(|check| check.is_absence()).count();
        self.page.settle().await?;
        if absences == 0 || self.page.is_refused().await? {
            match self.role_line(Patience::LookOnce).await {
                Err(error) if error.is_failure() => {}
                done => return done,
            }
        }
        let ruled_out = actions.iter().position(|claim| is_ruled_out(claim, &checks));
        let possible = &actions[..ruled_out.unwrap_or(actions.len())];
        let Err(error) = self.actions(possible).await else {
            return self.role_line(Patience::Wait).await;
        };
        // The line may describe the very page on which the role can go no further.
        let has_only_absences = absences > 0 && absences == expected.len();
        let was_stopped_here = error.is_failure()
            && !has_only_absences
            && (ruled_out.is_none() || self.cell.outcome == Outcome::Denied)
            && self.role_line(Patience::LookOnce).await.is_ok();
        if was_stopped_here { Ok(()) } else { Err(error) }
    }

    /// With no text, `denied` is a 401, a 403 or the page to sign in.
    async fn role_line(&mut self, patience: Patience) -> Result {
        if !self.step.expected.of(self.cell).is_empty() {
            return self.expected(patience).await;
        }
        // A script may yet send the role away, or let it in.
        if patience == Patience::Wait || self.page.is_refused().await? {
            self.page.wait_until_quiet().await?;
        }
        if self.page.is_refused().await? {
            return Ok(());
        }
        let page = self.page.check_status().await?;
        Err(Error::failed(format!(
            "expected 401, 403 or the sign-in page, got {} at {}",
            page.status, page.url
        )))
    }

    async fn actions(&mut self, claims: &[UiClaim]) -> Result {
        for claim in claims {
            self.traced(claim, Patience::Wait, false).await?;
        }
        Ok(())
    }

    /// An Action among the checks, as in "after a reload", starts a new watch for those after it.
    async fn expected(&mut self, patience: Patience) -> Result {
        let claims = self.step.expected.of(self.cell);
        let is_role_line = self.cell.outcome != Outcome::Allowed;
        for (index, claim) in claims.iter().enumerate() {
            let (action, following) = (as_action(claim), leading_checks(&claims[index + 1..]));
            if action.is_some_and(Action::loads_a_page) {
                self.page.watch(&following, WatchFrom::NextPage).await?;
            }
            self.traced(claim, patience, is_role_line).await?;
            if action.is_some_and(|action| !action.loads_a_page()) {
                self.page.watch(&following, WatchFrom::Now).await?;
            }
        }
        Ok(())
    }

    async fn traced(&mut self, claim: &UiClaim, patience: Patience, is_role_line: bool) -> Result {
        let span = match claim {
            UiClaim::Action(action) if matches!(action.value, Action::PlanDismissal) => {
                return self.page.act(&action.value).await;
            }
            UiClaim::Action(action) => action.span,
            UiClaim::Check(check) => check.span,
            UiClaim::Covered(claim) => claim.span,
            UiClaim::Wait(time) => time.span,
            UiClaim::ReadBack(read_back) => read_back.request.target.span,
        };
        let label = if matches!(claim, UiClaim::ReadBack(_)) { "Read-back: " } else { "" };
        self.tracer.begin(label, span).await;
        let result = self.claim(claim, patience, is_role_line).await;
        self.tracer.end(result.is_ok());
        result.map_err(|error| error.at(span))
    }

    async fn claim(&mut self, claim: &UiClaim, patience: Patience, is_role_line: bool) -> Result {
        match claim {
            UiClaim::Action(action) => self.page.act(&action.value).await,
            UiClaim::Check(check) => self.check(&check.value, patience, is_role_line).await,
            UiClaim::Covered(claim) => {
                self.page.settle().await?;
                self.code.covers(claim, None).await?;
                self.page.check_status().await.map(drop)
            }
            UiClaim::Wait(time) => {
                tokio::time::sleep(time.value).await;
                Ok(())
            }
            UiClaim::ReadBack(read_back) => {
                self.page.settle().await?;
                self.code.checker(&self.page.browser.pass).read_back(read_back).await
            }
        }
    }

    async fn check(&mut self, check: &UiCheck, patience: Patience, is_role_line: bool) -> Result {
        let (page, browser) = (self.page, &self.page.browser);
        match (check, browser.mock()) {
            (UiCheck::Sends { request, body }, Some(mock)) => {
                let limit =
                    if patience == Patience::Wait { browser.timeout() } else { Duration::ZERO };
                mock.expect(self.code.checker(&browser.pass), request, body.as_ref(), limit).await
            }
            (UiCheck::SendsNo(request), Some(mock)) => {
                page.wait_until_quiet().await?;
                page.check_loaded(check).await?;
                mock.expect_none(&browser.pass, request.as_deref())
            }
            _ => page.check(check, patience, is_role_line).await,
        }
    }
}

/// Whether a check says that the control of this Action cannot be used.
fn is_ruled_out(claim: &UiClaim, checks: &[&UiCheck]) -> bool {
    let UiClaim::Action(action) = claim else { return false };
    action
        .value
        .control()
        .is_some_and(|control| checks.iter().any(|check| check.rules_out(control)))
}

fn as_action(claim: &UiClaim) -> Option<&Action> {
    match claim {
        UiClaim::Action(action) => Some(&action.value),
        _ => None,
    }
}

/// The checks that come before any Action.
fn leading_checks(claims: &[UiClaim]) -> Vec<&UiCheck> {
    let mut checks = Vec::new();
    for claim in claims.iter().take_while(|claim| as_action(claim).is_none()) {
        if let UiClaim::Check(check) = claim {
            checks.push(&check.value);
        }
    }
    checks
}
