//! The page as a user's function sees it.

use std::sync::Arc;

use runbook_browser::{Control, ControlKind};
use runbook_format::Role;
use runbook_format::script::{self, Effect, ui};
use serde::de::DeserializeOwned;

use super::Fault;
use super::screens::{Seat, Tab};
use crate::run::Session;
use crate::{Error, Pass, Result};

/// A tab of the browser, signed in. Each method waits until it can act, as a built-in phrase does.
#[derive(Clone)]
pub struct Page {
    pub(super) session: Arc<Session>,
    pub(super) tab: Arc<Tab>,
}

impl Pass {
    /// The page on which the steps run.
    pub async fn page(&self) -> Result<Page> {
        Page::of_steps(&self.session).await
    }

    /// A further page, signed in as `role`, at the default size. It shares no cookies with the
    /// steps' page, and stays for the rest of the pass.
    pub async fn page_as(&self, role: &str) -> Result<Page> {
        Page::new(&self.session, Seat::Helper(Role::new(role))).await
    }
}

impl Page {
    async fn new(session: &Arc<Session>, seat: Seat) -> Result<Self> {
        Ok(Self { tab: session.screens.tab(session, seat).await?, session: session.clone() })
    }

    pub(super) async fn of_steps(session: &Arc<Session>) -> Result<Self> {
        let step = session.memory().cell.map(|cell| cell.step);
        let role = session.role_in(step).or(session.entry.runbook.front.accounts.first());
        Self::new(session, Seat::Steps(role.cloned().unwrap_or_else(Role::anonymous))).await
    }

    /// Goes to a path of the app. `{id}` and `<id>` in it are names.
    pub async fn open(&self, path: &str) -> Result {
        self.go_to(&self.address(&ui::route(path))?).await
    }

    /// Clicks the one button or link of this name.
    pub async fn click(&self, name: &str) -> Result {
        self.note_change();
        Ok(self
            .tab
            .page
            .click(&Control::named(name, ControlKind::Clickable))
            .await
            .map_err(Fault)?)
    }

    /// Replaces what the one field of this name holds.
    pub async fn type_in(&self, field: &str, text: &str) -> Result {
        self.note_change();
        Ok(self
            .tab
            .page
            .type_in(&Control::named(field, ControlKind::Textbox), text)
            .await
            .map_err(Fault)?)
    }

    /// Runs built-in Actions and checks, written as in a runbook. Any other text is an error.
    pub async fn perform(&self, phrases: &str) -> Result {
        for effect in script::ui_effects(phrases).map_err(Error::blocked)? {
            match effect {
                Effect::Action(action) => self.act(&action.value).await?,
                Effect::Sight(sight) => self.see(&sight.value).await?,
                _ => return Err(Error::blocked("a page cannot send a read-back")),
            }
        }
        Ok(())
    }

    /// The address.
    pub async fn url(&self) -> Result<String> {
        Ok(self.tab.page.state().await.map_err(Fault)?.url)
    }

    /// The value of a JavaScript expression. A promise is waited for.
    pub async fn eval<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        Ok(self.tab.page.eval(expression).await.map_err(Fault)?)
    }

    /// Waits until a JavaScript expression is true, and fails if it never is.
    pub async fn wait_for(&self, expression: &str) -> Result {
        Ok(self.tab.page.wait_for(expression).await.map_err(Fault)?)
    }
}
