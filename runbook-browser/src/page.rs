//! One tab: opening, asking and waiting.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::browser::{
    BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide::cdp::browser_protocol::emulation::{
    SetDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams,
};
use chromiumoxide::cdp::browser_protocol::page::{
    AddScriptToEvaluateOnNewDocumentParams, CaptureScreenshotParams, NavigateParams, ReloadParams,
};
use chromiumoxide::cdp::browser_protocol::target::{
    CreateBrowserContextParams, CreateTargetParams, SetAutoAttachParams,
};
use chromiumoxide::cdp::js_protocol::runtime::EvaluateParams;
use runbook_core::lock;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::events::Events;
use crate::{Browser, Condition, Error, Result};

const LIBRARY: &str = concat!(include_str!("find.js"), include_str!("query.js"));
const COVER: &str = include_str!("cover.js");
const PAUSE: Duration = Duration::from_millis(30);

/// Longer than the usual delay or debounce of a page.
const CALM: Duration = Duration::from_millis(500);

/// The least time for the browser's own work, which is slow when many pages start at once.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a [`Page`] is like.
#[derive(Debug, Clone)]
pub struct PageOptions {
    /// The width and height of the viewport.
    pub size: (u32, u32),
    /// For how long an action or a condition is waited for.
    pub timeout: Duration,
    /// The origins that it may go to.
    pub origins: Vec<String>,
    /// The URLs below which it may ask for nothing.
    pub forbidden: Vec<String>,
}

/// Something that went wrong in a page.
#[derive(Debug, Clone, Deserialize)]
pub struct PageError {
    /// What it was.
    pub message: String,
    /// The status, where it was a reply to one of its requests.
    pub status: Option<u16>,
}

/// Where a page is, and how it has loaded.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Place {
    /// The address.
    pub url: String,
    /// The status of the document, or 0 where none arrived.
    pub status: u16,
    /// Its uncaught exceptions, and its requests that failed, got a 5xx or, as a `GET`, a 4xx.
    pub errors: Vec<PageError>,
    /// When the browser set out for this document, in Unix milliseconds.
    pub since: f64,
    /// Whether it shows no text at all.
    pub is_blank: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer {
    Value(Value),
    NotYet(String),
    Loading(String),
}

/// A tab in a browser context of its own.
pub struct Page {
    browser: Browser,
    inner: chromiumoxide::Page,
    context: BrowserContextId,
    events: Events,
    /// When it was last opened or acted on.
    acted: Mutex<Instant>,
    timeout: Duration,
}

impl Page {
    pub(crate) async fn new(browser: Browser, options: PageOptions) -> Result<Self> {
        let (timeout, (width, height)) = (options.timeout, options.size);
        let start = async {
            let all = browser.inner();
            let context = all.create_browser_context(CreateBrowserContextParams::default()).await?;
            let no_downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
            all.execute(SetDownloadBehaviorParams {
                browser_context_id: Some(context.clone()),
                ..no_downloads
            })
            .await?;
            let target = CreateTargetParams {
                browser_context_id: Some(context.clone()),
                ..CreateTargetParams::new("about:blank")
            };
            let inner = all.new_page(target).await?;
            inner.execute(SetDeviceMetricsOverrideParams::new(width, height, 1, false)).await?;
            // chromiumoxide holds a service worker for a debugger, so it never starts. That is as well
            // where some requests are forbidden, since a worker's would not be seen.
            if options.forbidden.is_empty() {
                inner.execute(SetAutoAttachParams::new(false, false)).await?;
            }
            inner.execute(SetFocusEmulationEnabledParams::new(true)).await?;
            inner
                .execute(AddScriptToEvaluateOnNewDocumentParams::new(include_str!("watch.js")))
                .await?;
            Ok((Events::start(&inner, options).await?, inner, context))
        };
        let started = browser.call(timeout.max(PATIENCE) * 2, start).await?;
        let (events, inner, context) = started
            .map_err(|error| Error::Browser(format!("the browser gave no page: {error}")))?;
        Ok(Self { browser, inner, context, events, acted: Mutex::new(Instant::now()), timeout })
    }

    /// Closes the tab, and drops its cookies and storage.
    pub async fn close(&self) {
        // A browser that cannot do this is stopped as a whole.
        let _ = self
            .browser
            .call(PATIENCE, self.browser.inner().dispose_browser_context(self.context.clone()))
            .await;
    }

    /// Goes to a URL, and waits for it to load. An error status is no error here.
    pub async fn open(&self, url: &str) -> Result {
        // chromiumoxide waits for a load, which a change of the fragment alone never gives.
        if url.contains('#') {
            self.send(NavigateParams::new("about:blank")).await?;
        }
        let failure = match self.send(NavigateParams::new(url)).await {
            Ok(done) => done.error_text,
            Err(Error::Page(message)) => Some(message),
            Err(error) => return Err(error),
        };
        self.check_bounds()?;
        match failure.filter(|why| {
            !why.contains("ERR_HTTP_RESPONSE_CODE_FAILURE") && !why.contains("ERR_INVALID_AUTH")
        }) {
            Some(why)
                if why.contains("ERR_CONNECTION_REFUSED")
                    || why.contains("ERR_NAME_NOT")
                    || why.contains("ERR_CERT") =>
            {
                Err(Error::Unreachable(format!("cannot open {url}: {why}")))
            }
            Some(why) => Err(Error::Page(format!("cannot open {url}: {why}"))),
            None => self.settle().await,
        }
    }

    /// Loads the page again.
    pub async fn reload(&self) -> Result {
        self.eval::<Value>("window[Symbol.for('old')] = true").await?;
        self.send(ReloadParams::default()).await?;
        self.wait_for("!window[Symbol.for('old')]").await?;
        self.settle().await
    }

    /// Where the page is, once it has loaded.
    pub async fn place(&self) -> Result<Place> {
        self.ask("place", json!([]), self.timeout).await
    }

    /// Waits until `condition` holds.
    pub async fn expect(&self, condition: &Condition) -> Result {
        self.see(condition, self.timeout).await
    }

    /// Like [`Page::expect`], but waits only for the page to load.
    pub async fn expect_now(&self, condition: &Condition) -> Result {
        self.see(condition, Duration::ZERO).await
    }

    async fn see(&self, condition: &Condition, wait: Duration) -> Result {
        let mut asked = json!(condition);
        let parts = match asked["of"].take() {
            Value::Array(parts) => parts,
            one => vec![one],
        };
        self.ask::<Value>(asked["is"].as_str().unwrap_or_default(), parts.into(), wait)
            .await
            .map(drop)
    }

    /// The value of a JavaScript expression. A promise is waited for.
    pub async fn eval<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        let value = self.evaluate(expression).await?.map_err(Error::Page)?;
        serde_json::from_value(value)
            .map_err(|error| Error::Page(format!("the script gave another type: {error}")))
    }

    /// Waits until a JavaScript expression is true.
    pub async fn wait_for(&self, expression: &str) -> Result {
        let not_yet = json!(format!("{expression} is false"));
        self.poll::<Value>(
            &format!("({expression}) ? {{ value: null }} : {{ notYet: {not_yet} }}"),
            self.timeout,
        )
        .await
        .map(drop)
    }

    /// The viewport as a PNG. The texts and fields that `is_secret` picks are left blank in it.
    pub async fn screenshot(&self, is_secret: impl Fn(&str) -> bool) -> Result<Vec<u8>> {
        use base64::Engine;
        let cover = async |job: Value| self.eval::<Vec<String>>(&format!("({COVER})({job})")).await;
        let texts = cover(json!("list")).await?;
        let secret: Vec<_> = texts.into_iter().filter(|text| is_secret(text)).collect();
        if !secret.is_empty() {
            cover(json!(secret)).await?;
        }
        let shot = self.send(CaptureScreenshotParams::default()).await;
        if !secret.is_empty() {
            cover(json!("uncover")).await?;
        }
        let shot = shot?;
        base64::engine::general_purpose::STANDARD
            .decode::<&str>(shot.data.as_ref())
            .map_err(|error| Error::Browser(error.to_string()))
    }

    /// The console's errors since the last call.
    pub fn take_console(&self) -> Vec<String> {
        std::mem::take(&mut self.events.seen().console)
    }

    /// Fails if the page has tried to go where it may not.
    pub fn check_bounds(&self) -> Result {
        match std::mem::take(&mut self.events.seen().refused).first() {
            Some(url) => {
                Err(Error::Page(format!("the page tried to reach {url}, which is out of bounds")))
            }
            None => Ok(()),
        }
    }

    /// After an action: waits for what it set off. While a navigation is under way Chromium holds
    /// back our questions, so the second is answered by the new page.
    pub(crate) async fn settle(&self) -> Result {
        self.ask::<Value>("frames", json!([]), self.timeout).await?;
        self.place().await?;
        *lock(&self.acted) = Instant::now();
        self.check_bounds()
    }

    /// Gives what the last action put on a timer its time to come, before an absence is believed.
    pub async fn calm_down(&self) {
        let acted = *lock(&self.acted);
        tokio::time::sleep(CALM.saturating_sub(acted.elapsed())).await;
    }

    pub(crate) async fn send<C: Command>(&self, command: C) -> Result<C::Response> {
        let done =
            self.browser.call(self.timeout.max(PATIENCE), self.inner.execute(command)).await?;
        done.map(|response| response.result).map_err(|error| Error::Page(error.to_string()))
    }

    /// Asks `query.js`, for up to `wait` while the answer is "not yet".
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        question: &str,
        parts: Value,
        wait: Duration,
    ) -> Result<T> {
        self.poll(
            &format!("(() => {{ {LIBRARY}; return ask({}, {parts}); }})()", json!(question)),
            wait,
        )
        .await
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    async fn poll<T: DeserializeOwned>(&self, expression: &str, wait: Duration) -> Result<T> {
        let start = Instant::now();
        loop {
            // An error is what a question gets when its page is replaced under it.
            let answer = self
                .evaluate(expression)
                .await?
                .and_then(|value| serde_json::from_value(value).map_err(|error| error.to_string()));
            let (why, limit) = match answer {
                Ok(Answer::Value(value)) => {
                    return serde_json::from_value(value)
                        .map_err(|error| Error::Page(error.to_string()));
                }
                Ok(Answer::NotYet(why)) => (why, wait),
                Ok(Answer::Loading(why)) | Err(why) => (why, self.timeout.max(PATIENCE)),
            };
            self.check_bounds()?;
            if start.elapsed() >= limit {
                return Err(Error::Page(why));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn evaluate(&self, expression: &str) -> Result<std::result::Result<Value, String>> {
        let command = EvaluateParams {
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(expression)
        };
        Ok(
            match self.browser.call(self.timeout.max(PATIENCE), self.inner.execute(command)).await?
            {
                Ok(response) => match response.result.exception_details {
                    Some(details) => Err(details
                        .exception
                        .and_then(|thrown| thrown.description)
                        .unwrap_or(details.text)),
                    None => Ok(response.result.result.value.unwrap_or_default()),
                },
                Err(error) => Err(error.to_string()),
            },
        )
    }
}
