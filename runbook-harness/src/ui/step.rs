//! One ui cell: its page, its Actions and its checks.

use reqwest::Url;
use runbook_core::lock;
use runbook_format::script::ui::Sight;
use runbook_format::script::{Effect, Template};
use runbook_format::{Outcome, PlannedCell};

use super::{Fault, Page};
use crate::error::Kind;
use crate::run::{Host, Scope};
use crate::{Error, Result};

#[derive(Clone, Copy)]
enum Patience {
    Wait,
    None,
}

struct Walk<'s> {
    scope: &'s mut Scope,
    page: Page,
    cell: PlannedCell,
}

pub(crate) async fn step(scope: &mut Scope, cell: PlannedCell) -> Result {
    let session = scope.session.clone();
    let upstream = session.screens.upstream.get();
    let page = Page::of_steps(&session).await;
    // A call that found no fixture is the likely cause of whatever else went wrong.
    let unanswered = || upstream.map_or(Ok(()), |mock| mock.check_answered());
    let page = unanswered().and(page)?;
    upstream.inspect(|mock| mock.begin(&session.entry.runbook.steps[cell.step].id.value));
    page.tab.page.take_console();
    let done = Walk { scope, page: page.clone(), cell }.run().await;
    let in_bounds = page.tab.page.check_bounds().map_err(|error| Fault(error).into());
    unanswered().and(in_bounds).and(done).inspect_err(|_| page.note_change())
}

impl Walk<'_> {
    async fn run(&mut self) -> Result {
        let session = self.page.session.clone();
        let step = &session.script().steps[self.cell.step];
        if let Some(route) = &step.page {
            self.arrive(&route.value).await.map_err(|error| error.at(route.span))?;
        }
        if let Some(index) = step.by_hand {
            return self.scope.by_hand(index).await;
        }
        let checks = &step.expectation(self.cell).effects;
        if !self.cell.outcome.closes_branch() {
            self.effects(&step.before, Patience::Wait).await?;
            return self.effects(checks, Patience::Wait).await;
        }
        let sights = || {
            checks.iter().filter_map(|effect| {
                if let Effect::Sight(own) = effect { Some(&own.value) } else { None }
            })
        };
        let ruled_out = step.before.iter().position(|effect| match effect {
            Effect::Action(action) => action
                .value
                .control()
                .is_some_and(|control| sights().any(|sight| sight.rules_out(control))),
            _ => false,
        });
        // What is absent here may well be on the screen that the Actions lead to.
        let absences = sights().filter(|sight| sight.is_absence()).count();
        let only_absences = absences > 0 && absences == checks.len();
        if absences == 0 || self.is_refused().await? {
            match self.role_line(checks, Patience::None).await {
                Err(error) if error.kind == Kind::Failed => {}
                done => return done,
            }
        }
        if let Err(error) = self
            .effects(&step.before[..ruled_out.unwrap_or(step.before.len())], Patience::Wait)
            .await
        {
            // The line may describe the very page on which the role can go no further.
            let late = error.kind == Kind::Failed
                && !only_absences
                && (ruled_out.is_none() || self.cell.outcome == Outcome::Denied)
                && self.role_line(checks, Patience::None).await.is_ok();
            return if late { Ok(()) } else { Err(error) };
        }
        self.role_line(checks, Patience::Wait).await
    }

    /// A page stays as it is, unless a step that is no ancestor has left something on it.
    async fn arrive(&self, route: &Template) -> Result {
        let (page, tree) = (&self.page, &self.page.session.entry.runbook.tree);
        let wanted = page.address(route)?;
        let is_there = Url::parse(&page.url().await?).is_ok_and(|here| {
            (here.origin(), here.path()) == (wanted.origin(), wanted.path())
                && wanted.query().is_none_or(|query| here.query() == Some(query))
                && wanted.fragment().is_none_or(|fragment| here.fragment() == Some(fragment))
        });
        let is_clean =
            lock(&page.tab.changed_by).iter().all(|&step| tree.descends(self.cell.step, step));
        if !is_there || !is_clean || tree.parents(self.cell.step).is_empty() {
            page.go_to(&wanted).await?;
        }
        page.check_status().await.map(drop)
    }

    async fn is_refused(&self) -> Result<bool> {
        let place = self.page.check_status().await?;
        Ok(matches!(place.status, 401 | 403) || self.page.is_login(&place.url))
    }

    /// With no text, `denied` is a 401, a 403 or the page to sign in.
    async fn role_line(&mut self, checks: &[Effect], patience: Patience) -> Result {
        if !checks.is_empty() {
            return self.effects(checks, patience).await;
        }
        if self.is_refused().await? {
            return Ok(());
        }
        let place = self.page.check_status().await?;
        Err(Error::failed(format!(
            "expected 401, 403 or the page to sign in, got {} at {}",
            place.status, place.url
        )))
    }

    async fn effects(&mut self, effects: &[Effect], patience: Patience) -> Result {
        for effect in effects {
            match effect {
                Effect::Action(action) => {
                    self.page.act(&action.value).await.map_err(|error| error.at(action.span))?
                }
                Effect::Sight(sight) => self
                    .sight(&sight.value, patience)
                    .await
                    .map_err(|error| error.at(sight.span))?,
                Effect::Covered(claim) => {
                    self.scope.covered(claim, None).await?;
                    self.page.check_status().await.map_err(|error| error.at(claim.span))?;
                }
                Effect::ReadBack(read_back) => self.scope.read_back(read_back).await?,
            }
        }
        Ok(())
    }

    async fn sight(&mut self, sight: &Sight, patience: Patience) -> Result {
        let page = &self.page;
        match (sight, page.session.screens.upstream.get(), patience) {
            (Sight::Sends(request, body), Some(mock), _) => {
                let limit = super::screens::timeout(&page.session.run);
                let limit =
                    if matches!(patience, Patience::Wait) { limit } else { Default::default() };
                mock.expect(self.scope, request, body.as_ref(), limit).await
            }
            (Sight::SendsNo(request), Some(mock), _) => {
                page.tab.page.calm_down().await;
                page.check_loaded(sight).await?;
                mock.expect_none(&page.session, request.as_deref())
            }
            (_, _, Patience::Wait) => page.see(sight).await,
            (_, _, Patience::None) => page.glance(sight).await,
        }
    }
}
