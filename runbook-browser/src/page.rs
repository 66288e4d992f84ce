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
use crate::{Browser, Condition, Error, PageOptions, Result};

const LIBRARY: &str = concat!(include_str!("find.js"), include_str!("query.js"));
const COVER: &str = include_str!("cover.js");
const POLL_INTERVAL: Duration = Duration::from_millis(30);

/// Longer than the usual delay or debounce of a page.
const CALM_TIME: Duration = Duration::from_millis(500);

/// The least time for the browser's own work, which is slow when many pages start at once.
const MIN_BROWSER_TIMEOUT: Duration = Duration::from_secs(10);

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
pub struct PageState {
    /// The address.
    pub url: String,
    /// The status of the document, or 0 where none arrived.
    pub status: u16,
    /// Its uncaught exceptions, and its requests that failed, got a 5xx or, as a `GET`, a 4xx.
    pub errors: Vec<PageError>,
    /// When the browser set out for this document, in Unix milliseconds.
    pub since: f64,
    /// Whether it shows no text at chromium.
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
    last_action: Mutex<Instant>,
    timeout: Duration,
}

impl Page {
    /// Opens a blank tab, with cookies and storage of its own.
    pub async fn new(browser: &Browser, options: PageOptions) -> Result<Self> {
        let browser = browser.clone();
        let (timeout, (width, height)) = (options.timeout, options.size);
        let start = async {
            let chromium = browser.inner();
            let context =
                chromium.create_browser_context(CreateBrowserContextParams::default()).await?;
            let no_downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
            chromium
                .execute(SetDownloadBehaviorParams {
                    browser_context_id: Some(context.clone()),
                    ..no_downloads
                })
                .await?;
            let target = CreateTargetParams {
                browser_context_id: Some(context.clone()),
                ..CreateTargetParams::new("about:blank")
            };
            let inner = chromium.new_page(target).await?;
            inner.execute(SetDeviceMetricsOverrideParams::new(width, height, 1, false)).await?;
            // chromiumoxide pauses each service worker for a debugger, so none starts. Keep it so
            // where some requests are forbidden, because we would not see a worker's requests.
            if options.forbidden.is_empty() {
                inner.execute(SetAutoAttachParams::new(false, false)).await?;
            }
            inner.execute(SetFocusEmulationEnabledParams::new(true)).await?;
            inner
                .execute(AddScriptToEvaluateOnNewDocumentParams::new(include_str!("watch.js")))
                .await?;
            Ok((Events::start(&inner, options).await?, inner, context))
        };
        let started = browser.call(timeout.max(MIN_BROWSER_TIMEOUT) * 2, start).await?;
        let (events, inner, context) = started
            .map_err(|error| Error::Browser(format!("the browser gave no page: {error}")))?;
        Ok(Self {
            browser,
            inner,
            context,
            events,
            last_action: Mutex::new(Instant::now()),
            timeout,
        })
    }

    /// Closes the tab, and drops its cookies and storage.
    pub async fn close(&self) {
        // An error is ignored: stopping the browser removes the context too.
        let _ = self
            .browser
            .call(
                MIN_BROWSER_TIMEOUT,
                self.browser.inner().dispose_browser_context(self.context.clone()),
            )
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
        let Some(why) = failure else { return self.settle().await };
        let is_one_of = |codes: &[&str]| codes.iter().any(|code| why.contains(code));
        if is_one_of(&["ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH"]) {
            // The server answered, with an error status.
            self.settle().await
        } else if is_one_of(&["ERR_CONNECTION_REFUSED", "ERR_NAME_NOT", "ERR_CERT"]) {
            Err(Error::Unreachable(format!("cannot open {url}: {why}")))
        } else {
            Err(Error::Page(format!("cannot open {url}: {why}")))
        }
    }

    /// Loads the page again.
    pub async fn reload(&self) -> Result {
        self.eval::<Value>("window[Symbol.for('old')] = true").await?;
        self.send(ReloadParams::default()).await?;
        self.wait_for("!window[Symbol.for('old')]").await?;
        self.settle().await
    }

    /// The page's address, status and errors, once it has loaded.
    pub async fn state(&self) -> Result<PageState> {
        self.ask("state", json!([]), self.timeout).await
    }

    /// Waits until `condition` holds.
    pub async fn expect(&self, condition: &Condition) -> Result {
        self.wait_until(condition, self.timeout).await
    }

    /// Like [`Page::expect`], but waits only for the page to load.
    pub async fn expect_now(&self, condition: &Condition) -> Result {
        self.wait_until(condition, Duration::ZERO).await
    }

    async fn wait_until(&self, condition: &Condition, wait: Duration) -> Result {
        let (question, arguments) = condition.question();
        self.ask::<Value>(question, arguments, wait).await?;
        Ok(())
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
        .await?;
        Ok(())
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
        std::mem::take(&mut self.events.log().console)
    }

    /// Fails if the page has tried to go where it may not.
    pub fn check_bounds(&self) -> Result {
        match std::mem::take(&mut self.events.log().refused).first() {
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
        self.state().await?;
        *lock(&self.last_action) = Instant::now();
        self.check_bounds()
    }

    /// Waits for timers that the last action may have started. Call it before checking an absence.
    pub async fn calm_down(&self) {
        let last_action = *lock(&self.last_action);
        tokio::time::sleep(CALM_TIME.saturating_sub(last_action.elapsed())).await;
    }

    pub(crate) async fn send<C: Command>(&self, command: C) -> Result<C::Response> {
        let done = self
            .browser
            .call(self.timeout.max(MIN_BROWSER_TIMEOUT), self.inner.execute(command))
            .await?;
        done.map(|response| response.result).map_err(|error| Error::Page(error.to_string()))
    }

    /// Asks `query.js`, for up to `wait` while the answer is "not yet".
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: Value,
        wait: Duration,
    ) -> Result<T> {
        self.poll(
            &format!("(() => {{ {LIBRARY}; return ask({}, {arguments}); }})()", json!(question)),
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
            // A question fails if the page navigates meanwhile, so an error is retried too.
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
                Ok(Answer::Loading(why)) | Err(why) => (why, self.timeout.max(MIN_BROWSER_TIMEOUT)),
            };
            self.check_bounds()?;
            if start.elapsed() >= limit {
                return Err(Error::Page(why));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// The inner error is the page's, such as an exception, and may pass if asked again.
    async fn evaluate(&self, expression: &str) -> Result<std::result::Result<Value, String>> {
        let command = EvaluateParams {
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(expression)
        };
        let done = self
            .browser
            .call(self.timeout.max(MIN_BROWSER_TIMEOUT), self.inner.execute(command))
            .await?;
        let evaluated = match done {
            Ok(response) => response.result,
            Err(error) => return Ok(Err(error.to_string())),
        };
        if let Some(details) = evaluated.exception_details {
            let description = details.exception.and_then(|thrown| thrown.description);
            return Ok(Err(description.unwrap_or(details.text)));
        }
        Ok(Ok(evaluated.result.value.unwrap_or_default()))
    }
}
