//! The built-in Actions and checks on one tab.

use std::sync::Arc;

use reqwest::Url;
use runbook_browser::{Condition, Control, ControlKind, Page, PageError, PageState};
use runbook_core::lock;
use runbook_format::phrases::ui::{Action, UiCheck};
use runbook_format::template::Template;
use runbook_format::{Outcome, Role};

use super::chromium::browser_error;
use super::conditions;
use super::tabs::{PassBrowser, Tab, TabOwner};
use crate::http::Values;
use crate::pass::PassContext;
use crate::{Error, Result};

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

    fn context(&self) -> &PassContext {
        &self.browser.pass.context
    }

    /// The step's `Page:`.
    fn step_route(&self) -> Option<&Template> {
        Some(&self.context().step()?.as_ui()?.page.as_ref()?.value)
    }

    pub(crate) fn address(&self, route: &Template) -> Result<Url> {
        conditions::address(route, self.browser.base_url()?, &self.browser.pass.names)
    }

    pub(crate) async fn url(&self) -> Result<String> {
        Ok(self.driver().state().await.map_err(browser_error)?.url)
    }

    pub(crate) async fn go_to(&self, url: &Url) -> Result {
        lock(&self.tab.changed_by).clear();
        self.browser.open(self.driver(), url.as_str()).await
    }

    /// Goes to the page of `step`. A page that is open stays, unless a step that is no ancestor has
    /// left something on it.
    pub(crate) async fn arrive(&self, route: &Template, step: usize) -> Result {
        let (wanted, tree) = (self.address(route)?, &self.context().runbook.tree);
        let is_there = Url::parse(&self.url().await?).is_ok_and(|here| {
            (here.origin(), here.path()) == (wanted.origin(), wanted.path())
                && wanted.query().is_none_or(|query| here.query() == Some(query))
                && wanted.fragment().is_none_or(|fragment| here.fragment() == Some(fragment))
        });
        let is_clean = lock(&self.tab.changed_by).iter().all(|&other| tree.descends(step, other));
        if !is_there || !is_clean || tree.parents(step).is_empty() {
            self.go_to(&wanted).await?;
        }
        self.check_status().await.map(drop)
    }

    pub(crate) fn note_change(&self) {
        lock(&self.tab.changed_by).extend(self.context().step_index());
    }

    pub(crate) async fn click(&self, name: &str) -> Result {
        self.note_change();
        let control = Control::named(name, ControlKind::Clickable);
        self.driver().click(&control).await.map_err(browser_error)
    }

    pub(crate) async fn type_in(&self, field: &str, text: &str) -> Result {
        self.note_change();
        let control = Control::named(field, ControlKind::Textbox);
        self.driver().type_in(&control, text).await.map_err(browser_error)
    }

    pub(crate) async fn act(&self, action: &Action) -> Result {
        let (page, names) = (self.driver(), &self.browser.pass.names);
        let control = |written, kind| conditions::control(written, kind, names);
        if !matches!(action, Action::Open(_) | Action::Reload | Action::Scroll(_)) {
            self.note_change();
        }
        let done = match action {
            Action::Open(route) => {
                let route = route.as_ref().or(self.step_route());
                let route = route.ok_or_else(|| Error::blocked("there is no `Page:` to open"))?;
                return self.go_to(&self.address(route)?).await;
            }
            Action::Click(target) => page.click(&control(target, ControlKind::Clickable)?).await,
            Action::Type { text, field } => {
                page.type_in(&control(field, ControlKind::Textbox)?, &names.fill(text)?).await
            }
            Action::Select { option, list } => {
                page.select(&control(list, ControlKind::List)?, &names.fill(option)?).await
            }
            Action::Tick(target) => {
                page.set_checked(&control(target, ControlKind::Checkbox)?, true).await
            }
            Action::Untick(target) => {
                page.set_checked(&control(target, ControlKind::Checkbox)?, false).await
            }
            Action::Press(key) => page.press(key).await,
            Action::Reload => page.reload().await,
            Action::Scroll(text) => page.scroll_to(&names.fill(text)?).await,
        };
        done.map_err(browser_error)
    }

    pub(crate) async fn wait_until(&self, check: &UiCheck) -> Result {
        // An error page never gets better, and says more than a text that is missing from it.
        self.check_status().await?;
        if check.is_absence() {
            self.driver().calm_down().await;
        }
        for condition in self.conditions(check)? {
            self.driver().expect(&condition).await.map_err(browser_error)?;
        }
        self.check_loaded(check).await
    }

    /// Like [`PassPage::wait_until`], with no wait.
    pub(crate) async fn look_once(&self, check: &UiCheck) -> Result {
        for condition in self.conditions(check)? {
            self.driver().expect_now(&condition).await.map_err(browser_error)?;
        }
        self.check_loaded(check).await
    }

    fn conditions(&self, check: &UiCheck) -> Result<Vec<Condition>> {
        conditions::conditions(check, self.browser.base_url()?, &self.browser.pass.names)
    }

    pub(crate) async fn check_status(&self) -> Result<PageState> {
        let page = self.driver().state().await.map_err(browser_error)?;
        if page.status >= 500 {
            return Err(Error::failed(format!("the page came with status {}", page.status)));
        }
        Ok(page)
    }

    pub(crate) async fn is_refused(&self) -> Result<bool> {
        let page = self.check_status().await?;
        Ok(matches!(page.status, 401 | 403) || self.is_login(&page.url))
    }

    /// Refuses an absence on a broken page, from which anything is absent.
    pub(crate) async fn check_loaded(&self, check: &UiCheck) -> Result {
        let page = self.check_status().await?;
        if check.is_absence()
            && let Some(why) = self.how_broken(&page)
        {
            return Err(Error::failed(format!("this absence proves nothing, as the page {why}")));
        }
        Ok(())
    }

    fn how_broken(&self, page: &PageState) -> Option<String> {
        let outcome = self.context().cell().map_or(Outcome::Allowed, |cell| cell.outcome);
        if outcome == Outcome::Denied && (400..500).contains(&page.status) {
            return None;
        }
        if !(200..400).contains(&page.status) {
            return Some(format!("came with status {}", page.status));
        }
        let staged = self.browser.mock().map(|mock| mock.errors_since(page.since));
        let is_shut_out = outcome != Outcome::Allowed || self.context().caller().is_anonymous();
        if let Some(error) = first_unexpected(&page.errors, staged.unwrap_or_default(), is_shut_out)
        {
            return Some(format!("had an error: {}", error.message));
        }
        if page.is_blank {
            return Some("is blank".into());
        }
        let asked_for = self.step_route().and_then(|route| self.address(route).ok());
        let asked_for_login = asked_for.is_some_and(|url| self.is_login(url.as_str()));
        if outcome != Outcome::Denied && !asked_for_login && self.is_login(&page.url) {
            return Some("is the one to sign in".into());
        }
        None
    }

    fn is_login(&self, url: &str) -> bool {
        let (Ok(url), Ok(base)) = (Url::parse(url), self.browser.base_url()) else { return false };
        let is_here =
            |login: Url| login.path().trim_end_matches('/') == url.path().trim_end_matches('/');
        let accounts = self.context().environment.project.config.accounts.values();
        let mut paths = accounts.filter_map(|account| account.login_path.as_deref());
        paths.any(|path| path != "/" && base.join(path).is_ok_and(is_here))
    }
}

/// An error that a fixture has `staged` is what the step is about, as is a refusal for a role that
/// is shut out.
fn first_unexpected(
    errors: &[PageError],
    mut staged: Vec<u16>,
    is_shut_out: bool,
) -> Option<&PageError> {
    let mut unexplained = Vec::new();
    for error in errors {
        if let Some(index) = staged.iter().position(|&status| Some(status) == error.status) {
            staged.swap_remove(index);
        } else if !(is_shut_out && matches!(error.status, Some(401 | 403))) {
            unexplained.push(error);
        }
    }
    // The app may have passed a fixture's error on under another status.
    unexplained.into_iter().find(|error| error.status.is_none() || staged.pop().is_none())
}
