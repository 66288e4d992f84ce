//! One ui cell: its page, its Actions and its checks.

use std::sync::Arc;
use std::time::Duration;

use runbook_format::phrases::ui::UiCheck;
use runbook_format::script::{UiClaim, UiStep};
use runbook_format::{Outcome, PlannedCell};

use crate::browser::{PassBrowser, PassPage, browser_error};
use crate::user_code::UserCode;
use crate::{Error, Result};

/// Whether a check may take its time to come true.
#[derive(Clone, Copy, PartialEq)]
enum Patience {
    Wait,
    LookOnce,
}

struct UiCell<'a> {
    step: &'a UiStep,
    cell: PlannedCell,
    page: &'a PassPage,
    code: &'a mut UserCode,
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
    page.driver().take_console();
    let result = UiCell { step, cell, page: &page, code }.run(by_hand).await;
    let in_bounds = page.driver().check_bounds().map_err(browser_error);
    all_answered().and(in_bounds).and(result).inspect_err(|_| page.note_change())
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
        if let Some(route) = &self.step.page {
            let arrived = self.page.arrive(&route.value, self.cell.step).await;
            arrived.map_err(|error| error.at(route.span))?;
        }
        if let Some(function) = by_hand {
            return self.code.step(function).await;
        }
        if self.cell.outcome.closes_branch() {
            return self.run_shut_out().await;
        }
        self.claims(&self.step.actions, Patience::Wait).await?;
        self.claims(self.step.expected.of(self.cell), Patience::Wait).await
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
        if absences == 0 || self.page.is_refused().await? {
            match self.role_line(Patience::LookOnce).await {
                Err(error) if error.is_failure() => {}
                done => return done,
            }
        }
        let ruled_out = actions.iter().position(|claim| is_ruled_out(claim, &checks));
        let possible = &actions[..ruled_out.unwrap_or(actions.len())];
        let Err(error) = self.claims(possible, Patience::Wait).await else {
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
        let expected = self.step.expected.of(self.cell);
        if !expected.is_empty() {
            return self.claims(expected, patience).await;
        }
        if self.page.is_refused().await? {
            return Ok(());
        }
        let page = self.page.check_status().await?;
        Err(Error::failed(format!(
            "expected 401, 403 or the page to sign in, got {} at {}",
            page.status, page.url
        )))
    }

    async fn claims(&mut self, claims: &[UiClaim], patience: Patience) -> Result {
        for claim in claims {
            match claim {
                UiClaim::Action(action) => {
                    self.page.act(&action.value).await.map_err(|error| error.at(action.span))?;
                }
                UiClaim::Check(check) => {
                    let checked = self.check(&check.value, patience).await;
                    checked.map_err(|error| error.at(check.span))?;
                }
                UiClaim::Covered(claim) => {
                    self.code.covers(claim, None).await?;
                    self.page.check_status().await.map_err(|error| error.at(claim.span))?;
                }
                UiClaim::Wait(time) => tokio::time::sleep(time.value).await,
                UiClaim::ReadBack(read_back) => {
                    self.code.checker(&self.page.browser.pass).read_back(read_back).await?;
                }
            }
        }
        Ok(())
    }

    async fn check(&mut self, check: &UiCheck, patience: Patience) -> Result {
        let (page, browser) = (self.page, &self.page.browser);
        match (check, browser.mock()) {
            (UiCheck::Sends { request, body }, Some(mock)) => {
                let limit =
                    if patience == Patience::Wait { browser.timeout() } else { Duration::ZERO };
                mock.expect(self.code.checker(&browser.pass), request, body.as_ref(), limit).await
            }
            (UiCheck::SendsNo(request), Some(mock)) => {
                page.driver().calm_down().await;
                page.check_loaded(check).await?;
                mock.expect_none(&browser.pass, request.as_deref())
            }
            _ if patience == Patience::Wait => page.wait_until(check).await,
            _ => page.look_once(check).await,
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
