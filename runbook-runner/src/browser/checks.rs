//! The built-in checks on one tab.

use reqwest::Url;
use runbook_browser::{Condition, Hold, PageError, PageState, WatchFrom};
use runbook_format::Outcome;
use runbook_format::phrases::ui::UiCheck;

use super::chromium::browser_error;
use super::conditions;
use super::page::PassPage;
use crate::http::Values;
use crate::{Error, Result};

/// Whether a check may take its time to come true.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    Wait,
    LookOnce,
}

impl PassPage {
    /// Starts to watch for what these checks say is at no time there.
    pub(crate) async fn watch(&self, checks: &[&UiCheck], from: WatchFrom) -> Result {
        let absences = checks.iter().filter(|check| check.holds_throughout());
        // A name may get its value later in the step. The check itself says so if it never does.
        let conditions: Vec<_> =
            absences.flat_map(|check| self.conditions(check)).flatten().collect();
        self.driver().watch(&conditions, from).await.map_err(browser_error)
    }

    pub(crate) async fn check(
        &self,
        check: &UiCheck,
        patience: Patience,
        is_role_line: bool,
    ) -> Result {
        // An error page never gets better, and says more than a text that is missing from it.
        self.check_status().await?;
        let (page, names) = (self.driver(), &self.browser.pass.names);
        let hold = if check.holds_throughout() {
            Hold::Throughout
        } else if is_role_line || (check.is_absence() && !matches!(check, UiCheck::DialogCloses)) {
            Hold::WhenQuiet
        } else {
            Hold::PastReplies
        };
        let done = match (check, patience) {
            (UiCheck::Asks(text), _) => page.expect_question(&names.fill(text)?).await,
            (UiCheck::Downloaded(name), _) => page.expect_download(&names.fill(name)?).await,
            (UiCheck::DownloadContains(text), _) => {
                page.expect_in_download(&names.fill(text)?).await
            }
            (_, Patience::Wait) => page.expect(&self.conditions(check)?, hold).await,
            (_, Patience::LookOnce) => page.expect_now(&self.conditions(check)?, hold).await,
        };
        done.map_err(browser_error)?;
        self.check_loaded(check).await
    }

    pub(crate) async fn wait_until_quiet(&self) -> Result {
        self.driver().expect(&[], Hold::WhenQuiet).await.map_err(browser_error)
    }

    fn conditions(&self, check: &UiCheck) -> Result<Vec<Condition>> {
        conditions::conditions(check, self.browser.base_url()?, &self.browser.pass.names)
    }

    pub(crate) async fn check_status(&self) -> Result<PageState> {
        let page = self.driver().state_now().await.map_err(browser_error)?;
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
            return Some("is the sign-in page".into());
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
