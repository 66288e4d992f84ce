//! One tab of a pass, and how it gets to a step's page.

use std::sync::Arc;

use reqwest::Url;
use runbook_browser::{Control, ControlKind, Page};
use runbook_core::lock;
use runbook_format::Role;
use runbook_format::template::Template;

use super::chromium::browser_error;
use super::conditions;
use super::tabs::{PassBrowser, Tab, TabOwner};
use crate::Result;
use crate::pass::PassContext;

/// A tab, with the pass whose names it fills in.
#[derive(Clone)]
pub(crate) struct PassPage {
    pub(crate) browser: Arc<PassBrowser>,
    tab: Arc<Tab>,
}

impl PassPage {
    pub(crate) async fn of_steps(browser: &Arc<PassBrowser>) -> Result<Self> {
        let context = &browser.pass.context;
        let role = context.role().or(context.runbook.front.accounts.first());
        let owner = TabOwner::Steps(role.cloned().unwrap_or_else(Role::anonymous));
        Ok(Self { tab: browser.tab(owner).await?, browser: browser.clone() })
    }

    pub(crate) async fn of_helper(browser: &Arc<PassBrowser>, role: Role) -> Result<Self> {
        Ok(Self { tab: browser.tab(TabOwner::Helper(role)).await?, browser: browser.clone() })
    }

    pub(crate) fn driver(&self) -> &Page {
        &self.tab.page
    }

    pub(super) fn context(&self) -> &PassContext {
        &self.browser.pass.context
    }

    /// The step's `Page:`.
    pub(super) fn step_route(&self) -> Option<&Template> {
        Some(&self.context().step()?.as_ui()?.page.as_ref()?.value)
    }

    pub(crate) fn address(&self, route: &Template) -> Result<Url> {
        conditions::address(route, self.browser.base_url()?, &self.browser.pass.names)
    }

    pub(crate) async fn url(&self) -> Result<String> {
        Ok(self.driver().state().await.map_err(browser_error)?.url)
    }

    pub(crate) async fn go_to(&self, url: &Url) -> Result {
        // Leaving would cut off what the page is still sending.
        self.driver().finish_writes().await.map_err(browser_error)?;
        lock(&self.tab.changed_by).clear();
        self.browser.open(self.driver(), url.as_str()).await
    }

    /// Whether `step` can start on the page that is open. It cannot if a step that is no ancestor has
    /// left something on it, unless it `stays`.
    pub(crate) async fn is_at(&self, wanted: &Url, step: usize, stays: bool) -> Result<bool> {
        let tree = &self.context().runbook.tree;
        let is_clean = lock(&self.tab.changed_by).iter().all(|&other| tree.descends(step, other));
        if tree.parents(step).is_empty() || !(is_clean || stays) {
            return Ok(false);
        }
        Ok(Url::parse(&self.url().await?).is_ok_and(|here| {
            (here.origin(), here.path()) == (wanted.origin(), wanted.path())
                && wanted.query().is_none_or(|query| here.query() == Some(query))
                && wanted.fragment().is_none_or(|fragment| here.fragment() == Some(fragment))
        }))
    }

    /// Waits for the page's open requests, as code or a read-back that follows an Action needs.
    pub(crate) async fn settle(&self) -> Result {
        self.driver().state().await.map(drop).map_err(browser_error)
    }

    pub(crate) fn note_change(&self) {
        lock(&self.tab.changed_by).extend(self.context().step_index());
    }

    pub(crate) async fn click(&self, name: &str) -> Result {
        self.note_change();
        let control = Control::named(name, ControlKind::Clickable);
        self.driver().click(&control).await.map_err(browser_error)?;
        self.settle().await
    }

    pub(crate) async fn type_in(&self, field: &str, text: &str) -> Result {
        self.note_change();
        let control = Control::named(field, ControlKind::Textbox);
        self.driver().type_in(&control, text).await.map_err(browser_error)?;
        self.settle().await
    }
}
