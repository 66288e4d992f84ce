//! Signs a tab in. If that failed unnoticed, a visitor would take the role's place, and every
//! absence would hold.

use std::sync::Arc;
use std::time::Duration;

use runbook_browser::{Condition, Hold, Page, PageRequest, SentForm, SessionSign};
use runbook_format::Role;

use super::chromium::{Stranger, browser_error};
use super::tabs::{PassBrowser, Tab, TabOwner};
use crate::unique::unique_text;
use crate::{Error, Result};

/// The least time for which a made-up user waits for the form to go.
const SHORTEST_WAIT: Duration = Duration::from_millis(500);

struct SignIn<'a> {
    browser: &'a PassBrowser,
    role: &'a Role,
    login_path: &'a str,
    user: String,
    password: String,
}

impl PassBrowser {
    /// The tab of `owner`, signed in.
    pub(super) async fn tab(&self, owner: TabOwner) -> Result<Arc<Tab>> {
        let tab = self.bring_to_front(&owner).await?;
        let (TabOwner::Steps(role) | TabOwner::Helper(role)) = &owner;
        let attempt = async || {
            sign_in(self, &tab.page, role).await.map_err(|error| error.in_sign_in_of(role))
        };
        tab.signed_in.get_or_init(attempt).await.clone()?;
        Ok(tab)
    }
}

async fn sign_in(browser: &PassBrowser, page: &Page, role: &Role) -> Result {
    if role.is_anonymous() {
        return Ok(());
    }
    let environment = &browser.pass.context.environment;
    let Some(account) = environment.project.config.accounts.get(role) else {
        return Err(Error::blocked("`accounts` in the config does not list it"));
    };
    let [user, password] = environment.variables.of_account(account)?;
    environment.secrets.add(&password);
    let login_path = account.login_path.as_deref().unwrap_or("/");
    let sign_in = SignIn { browser, role, login_path, user, password };
    sign_in.open_form(page).await?;
    let status = page.state_now().await.map_or(200, |state| state.status);
    // A form may come with a 401, so the status only explains a failure.
    sign_in.send_and_prove(page).await.map_err(|error| match status {
        200..400 => error,
        _ => error.within(format_args!("{login_path} came with status {status}")),
    })
}

impl SignIn<'_> {
    async fn open_form(&self, page: &Page) -> Result {
        let url = self.browser.base_url()?.join(self.login_path)?;
        self.browser.open(page, url.as_str()).await
    }

    async fn send_and_prove(&self, page: &Page) -> Result {
        let context = &self.browser.pass.context;
        if let Some(text) = &context.environment.project.config.harness.browser.signed_in_text {
            return self.send_and_await_text(page, text).await;
        }
        let sent = page.send_sign_in(&self.user, &self.password).await.map_err(browser_error)?;
        let sign = sent.session_sign().await.map_err(browser_error)?;
        // Fixtures answer a mocked sign-in, whoever asks.
        if sign == SessionSign::Sure || context.is_mocked() {
            return Ok(());
        }
        let stranger = self.stranger(&sent).await?;
        // An app may refuse a wrong password otherwise than an unknown user.
        if matches!(stranger, Stranger::Refused)
            && !sent.is_offered_again().await.map_err(browser_error)?
        {
            return Ok(());
        }
        let ends_on_the_same_page = match &stranger {
            Stranger::GotAsFar { path } => *path == path_of(page).await?,
            Stranger::Refused | Stranger::GotNoAnswer => false,
        };
        if !ends_on_the_same_page && sent.led_to_a_private_page().await.map_err(browser_error)? {
            return Ok(());
        }
        if sent.is_known_to_sign_in_page().await.map_err(browser_error)? {
            return Ok(());
        }
        let why = match stranger {
            Stranger::GotAsFar { .. } => "the same happens to a made-up user",
            Stranger::Refused => "the page still links to the sign-in page",
            Stranger::GotNoAnswer => "the app did not say whether it would refuse a made-up user",
        };
        Err(Error::blocked(format!("the form is gone and a session has begun, but {why}")).help(
            "check its password, and set `harness.browser.signedInText` to a text that the page \
             shows only after a sign-in",
        ))
    }

    async fn send_and_await_text(&self, page: &Page, text: &str) -> Result {
        const KEY: &str = "`harness.browser.signedInText`";
        let shown = [Condition::Shows(text.to_owned(), Vec::new())];
        page.await_sign_in_form().await.map_err(browser_error)?;
        if page.expect_now(&shown, Hold::PastReplies).await.is_ok() {
            return Err(Error::blocked(format!("the sign-in page shows {KEY} to anyone"))
                .help("choose a text that the page shows only after a sign-in"));
        }
        page.send_sign_in(&self.user, &self.password).await.map_err(browser_error)?;
        let result = page.expect(&shown, Hold::PastReplies).await;
        result.map_err(|error| browser_error(error).within(KEY))
    }

    /// It is tried once, since an app may lock out an address after a few failed sign-ins.
    async fn stranger(&self, real: &SentForm<'_>) -> Result<Stranger> {
        let wait = SHORTEST_WAIT.max(real.elapsed() * 2);
        let mut known = self.browser.chromium.strangers.lock().await;
        if let Some(stranger) = known.get(self.login_path) {
            return Ok(stranger.clone());
        }
        let page = self.browser.new_page(&TabOwner::Helper(self.role.clone())).await?;
        let stranger = self.try_made_up_user(&page, wait).await;
        page.close().await;
        known.insert(self.login_path.to_owned(), stranger.clone()?);
        stranger
    }

    async fn try_made_up_user(&self, page: &Page, wait: Duration) -> Result<Stranger> {
        self.open_form(page).await?;
        let domain = if self.user.contains('@') { "@example.test" } else { "" };
        let user = format!("nobody{}{domain}", unique_text());
        let attempt = async {
            let sent = page.send_sign_in(&user, &format!("No-1-{}", unique_text())).await?;
            Ok(sent.goes_within(wait).await? && sent.session_sign().await.map(|_| true)?)
        };
        match attempt.await {
            Ok(true) => return Ok(Stranger::GotAsFar { path: path_of(page).await? }),
            Ok(false) | Err(runbook_browser::Error::Page(_)) => {}
            Err(other) => return Err(browser_error(other)),
        }
        let says_nothing = |request: &PageRequest| {
            request.method == "POST" && matches!(request.status, Some(408 | 429 | 500..))
        };
        Ok(if page.requests().iter().any(says_nothing) {
            Stranger::GotNoAnswer
        } else {
            Stranger::Refused
        })
    }
}

async fn path_of(page: &Page) -> Result<String> {
    page.eval("location.pathname").await.map_err(browser_error)
}
