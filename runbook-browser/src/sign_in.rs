//! Signing in with a page's form, and the proof that it worked.

use std::collections::BTreeSet;
use std::time::Instant;

use chromiumoxide::cdp::browser_protocol::storage::GetCookiesParams;
use runbook_core::text::is_below;
use serde::Deserialize;
use serde_json::json;

use crate::page::pause;
use crate::{Error, Page, Result};

/// Parts of the names of what an app also stores for a visitor who was turned away.
const NO_SESSION: [&str; 13] = [
    "csrf", "xsrf", "flash", "message", "error", "attempt", "fail", "tries", "consent", "_ga",
    "locale", "last", "theme",
];

/// What the page says once the form is gone.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Landing {
    refusal: Option<String>,
    offers_sign_out: bool,
}

impl Page {
    /// Fills in and sends the sign-in form that is open. It may ask for the password on a second
    /// screen. An error page has no form either, so the app must also show that it let us in.
    pub async fn sign_in(&self, user: &str, password: &str) -> Result {
        let login_url = self.state_now().await?.url;
        let has_password: bool = self.ask("login", json!(["user"])).await?;
        self.type_text(user).await?;
        if !has_password {
            self.submit().await?;
        }
        self.ask::<bool>("login", json!(["password"])).await?;
        self.type_text(password).await?;
        let before = self.stored().await?;
        let sent_at = Instant::now();
        self.submit().await?;
        loop {
            let landing: Landing = self.ask("landing", json!([])).await?;
            if landing.offers_sign_out {
                return Ok(());
            }
            self.check_accepted(sent_at)?;
            if let Some(words) = landing.refusal {
                return Err(Error::Page(format!("the page or its address says \"{words}\"")));
            }
            let stored = self.stored().await?;
            if !stored.is_subset(&before) {
                return Ok(());
            }
            if sent_at.elapsed() >= self.timeout() {
                return self.check_form_is_gone(&login_url, !stored.is_empty()).await;
            }
            pause(sent_at).await;
        }
    }

    async fn submit(&self) -> Result {
        self.press("Enter").await?;
        match self.ask_now("loginButton", json!([])).await? {
            Some(point) => self.click_at(point).await,
            None => Ok(()),
        }
    }

    /// The first write after the password is the one that carries it.
    fn check_accepted(&self, since: Instant) -> Result {
        let is_ours = |url: &str| {
            let path = url.to_ascii_lowercase();
            self.options.origins.iter().any(|origin| is_below(url, origin))
                || ["login", "sign", "auth", "token", "session"].iter().any(|it| path.contains(it))
        };
        let write = self.requests().into_iter().find(|request| {
            request.is_call
                && request.method == "POST"
                && request.sent_at >= since
                && is_ours(&request.url)
        });
        match write.and_then(|request| Some((request.status?, request.url))) {
            Some((status @ 400.., url)) => {
                Err(Error::Page(format!("POST {url} returned {status}")))
            }
            _ => Ok(()),
        }
    }

    /// An app may keep the visitor's cookie for the session. Then its sign-in page must know us.
    async fn check_form_is_gone(&self, login_url: &str, has_session: bool) -> Result {
        if has_session {
            self.open(login_url).await?;
            if self.ask::<Landing>("landing", json!([])).await.is_ok_and(|it| it.refusal.is_none())
            {
                return Ok(());
            }
        }
        let why = "the form is gone, but nothing shows a session: no new cookie, nothing new in \
                   the page's storage, and no way to sign out";
        Err(Error::Page(why.into()))
    }

    /// The names and values of the cookies and the storage that could hold a session.
    async fn stored(&self) -> Result<BTreeSet<(String, String)>> {
        let mut entries: BTreeSet<(String, String)> = self.ask_now("stored", json!([])).await?;
        let ask = GetCookiesParams { browser_context_id: Some(self.context.clone()) };
        let cookies = self.browser.call(self.patience(), self.browser.inner().execute(ask)).await?;
        let cookies = cookies.map_err(|error| Error::Browser(error.to_string()))?.result.cookies;
        entries.extend(cookies.into_iter().map(|cookie| (cookie.name, cookie.value)));
        entries.retain(|(name, value)| {
            let name = name.to_ascii_lowercase();
            !value.is_empty() && !NO_SESSION.iter().any(|part| name.contains(part))
        });
        Ok(entries)
    }
}
