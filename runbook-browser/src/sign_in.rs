//! Signing in with a page's form, and the proof that it worked.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::storage::GetCookiesParams;
use runbook_core::secrets::is_secret_name;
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

/// A shorter word in the page's storage is not taken for a token.
const SHORTEST_TOKEN: usize = 16;

/// What shows that a sign-in has worked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionSign {
    /// Something that a visitor who was turned away does not get.
    Sure,
    /// The form is gone and something new is stored, as may also be on an error page.
    OnlyStored,
}

/// A sign-in form that has been sent.
pub struct SentForm<'a> {
    page: &'a Page,
    login_url: String,
    /// Whether the password is asked for on a second screen.
    has_two_screens: bool,
    stored_before: BTreeSet<Stored>,
    sent_at: Instant,
}

/// A cookie, or an entry of the page's storage.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stored {
    name: String,
    value: String,
    is_cookie: bool,
}

/// What the page says once the form is gone.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Landing {
    refusal: Option<String>,
    offers_sign_out: bool,
}

impl Stored {
    /// A framework may give anyone a cookie, but a script stores a token only if it got one.
    fn is_token(&self) -> bool {
        let mut words =
            self.value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
        !self.is_cookie
            && (is_secret_name(&self.name) || self.value.contains("eyJ"))
            && words.any(|word| word.len() >= SHORTEST_TOKEN && word.contains(char::is_numeric))
    }
}

impl SentForm<'_> {
    /// An error page has no form either, so the app must also show that it let us in.
    pub async fn session_sign(&self) -> Result<SessionSign> {
        let page = self.page;
        loop {
            let landing: Landing = page.ask("landing", json!([])).await?;
            match page.refused_post(self.sent_at) {
                // Beside a way to sign out, another error is rather that of a later request.
                Some((status, url))
                    if !landing.offers_sign_out || matches!(status, 401 | 403 | 423) =>
                {
                    return Err(Error::Page(format!("POST {url} returned {status}")));
                }
                _ if landing.offers_sign_out => return Ok(SessionSign::Sure),
                _ => {}
            }
            if let Some(words) = landing.refusal {
                return Err(Error::Page(format!("the page or its address says \"{words}\"")));
            }
            let stored = page.stored().await?;
            if !stored.is_subset(&self.stored_before) {
                let is_sure = stored.difference(&self.stored_before).any(Stored::is_token);
                return Ok(if is_sure { SessionSign::Sure } else { SessionSign::OnlyStored });
            }
            if self.sent_at.elapsed() >= page.timeout() {
                // An app may keep the visitor's cookie for the session.
                if !stored.is_empty() && self.is_known_to_sign_in_page().await? {
                    return Ok(SessionSign::Sure);
                }
                let why = "the form is gone, but nothing shows a session: no new cookie, nothing \
                           new in the page's storage, and no way to sign out";
                return Err(Error::Page(why.into()));
            }
            pause(self.sent_at).await;
        }
    }

    /// Whether the form is gone by `limit` after the page's requests have been answered.
    pub async fn goes_within(&self, limit: Duration) -> Result<bool> {
        self.page.state().await?;
        let start = Instant::now();
        while self.page.ask_now("showsForm", json!([false])).await? {
            if start.elapsed() >= limit {
                return Ok(false);
            }
            pause(start).await;
        }
        Ok(true)
    }

    /// Whether the page that the form led to links back to it, as an error page does.
    pub async fn is_offered_again(&self) -> Result<bool> {
        self.page.ask_now("linksTo", json!([self.login_url])).await
    }

    /// Whether the server gives us the page that the form led to, and refuses it with no cookies.
    pub async fn led_to_a_private_page(&self) -> Result<bool> {
        self.page.ask_now("isClosedToVisitors", json!([])).await
    }

    /// Opens the sign-in page again, and says whether it has stopped showing its form.
    pub async fn is_known_to_sign_in_page(&self) -> Result<bool> {
        self.page.open(&self.login_url).await?;
        // A script may draw the form a while after the page has loaded.
        let start = Instant::now();
        loop {
            let is_quiet: bool = self.page.ask_now("isQuiet", json!([])).await?;
            if self.page.ask_now("showsForm", json!([self.has_two_screens])).await? {
                return Ok(false);
            }
            if is_quiet || start.elapsed() >= self.page.patience() {
                let landing = self.page.ask_now::<Landing>("landing", json!([])).await;
                return Ok(landing.is_ok_and(|landing| landing.refusal.is_none()));
            }
            pause(start).await;
        }
    }

    /// How long ago it was sent.
    pub fn elapsed(&self) -> Duration {
        self.sent_at.elapsed()
    }
}

impl Page {
    /// Waits until the page has a field for the user.
    pub async fn await_sign_in_form(&self) -> Result {
        self.ask::<bool>("login", json!(["user"])).await.map(drop)
    }

    /// Fills in and sends the sign-in form that is open. It may ask for the password on a second
    /// screen.
    pub async fn send_sign_in(&self, user: &str, password: &str) -> Result<SentForm<'_>> {
        let login_url = self.state_now().await?.url;
        let has_password: bool = self.ask("login", json!(["user"])).await?;
        self.type_text(user).await?;
        if !has_password {
            self.submit().await?;
        }
        self.ask::<bool>("login", json!(["password"])).await?;
        self.type_text(password).await?;
        let stored_before = self.stored().await?;
        let sent_at = Instant::now();
        self.submit().await?;
        Ok(SentForm {
            page: self,
            login_url,
            has_two_screens: !has_password,
            stored_before,
            sent_at,
        })
    }

    async fn submit(&self) -> Result {
        self.press("Enter").await?;
        match self.ask_now("loginButton", json!([])).await? {
            Some(point) => self.click_at(point).await,
            None => Ok(()),
        }
    }

    /// The status and the URL of the first write after the password, which carries it, if that failed.
    fn refused_post(&self, since: Instant) -> Option<(u16, String)> {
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
        let write = write?;
        Some((write.status.filter(|status| *status >= 400)?, write.url))
    }

    /// What could hold a session.
    async fn stored(&self) -> Result<BTreeSet<Stored>> {
        let mut all = BTreeSet::new();
        for (name, value) in self.ask_now::<Vec<(String, String)>>("stored", json!([])).await? {
            all.insert(Stored { name, value, is_cookie: false });
        }
        let ask = GetCookiesParams { browser_context_id: Some(self.context.clone()) };
        let cookies = self.browser.call(self.patience(), self.browser.inner().execute(ask)).await?;
        for cookie in cookies.map_err(|error| Error::Browser(error.to_string()))?.result.cookies {
            all.insert(Stored { name: cookie.name, value: cookie.value, is_cookie: true });
        }
        all.retain(|stored| {
            let name = stored.name.to_ascii_lowercase();
            !stored.value.is_empty() && !NO_SESSION.iter().any(|part| name.contains(part))
        });
        Ok(all)
    }
}
