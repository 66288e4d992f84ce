//! One tab: opening, asking and waiting.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use chromiumoxide::Command;
use chromiumoxide::cdp::browser_protocol::browser::{
    BrowserContextId, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams,
};
use chromiumoxide::cdp::browser_protocol::dom::{BackendNodeId, ResolveNodeParams};
use chromiumoxide::cdp::browser_protocol::emulation::{
    SetDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams, SetTouchEmulationEnabledParams,
};
use chromiumoxide::cdp::browser_protocol::page::{
    AddScriptToEvaluateOnNewDocumentParams, NavigateParams, ReloadParams, ScriptIdentifier,
};
use chromiumoxide::cdp::browser_protocol::target::{
    CreateBrowserContextParams, CreateTargetParams, SetAutoAttachParams,
};
use chromiumoxide::cdp::js_protocol::runtime::{
    CallFunctionOnParams, EvaluateParams, ExecutionContextId,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::events::{Events, Purpose};
use crate::{Browser, Error, PageOptions, PageRequest, Result, library};

/// How long an Action waits for a script that the page is loading.
pub(crate) const READ_TIME: Duration = Duration::from_secs(5);

/// A narrower viewport is a phone's, which has a touch screen and no mouse to hover with.
const DESKTOP_WIDTH: u32 = 768;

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
    /// Whether it shows no text at all.
    pub is_blank: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer {
    Value(Value),
    NotYet(String),
    Loading(String),
    /// The document lacks the library.
    Missing,
}

/// The absences that the page is being watched for.
#[derive(Default)]
pub(crate) struct Watch {
    /// Tells its sightings from late ones of the watch before.
    pub(crate) round: u64,
    pub(crate) script: Option<ScriptIdentifier>,
}

/// A tab in a browser context of its own.
pub struct Page {
    pub(crate) browser: Browser,
    pub(crate) inner: chromiumoxide::Page,
    pub(crate) context: BrowserContextId,
    pub(crate) events: Events,
    pub(crate) watch: Mutex<Watch>,
    pub(crate) options: PageOptions,
    /// For its downloads and uploads. It is in the profile, which a confined browser may reach.
    pub(crate) folder: PathBuf,
}

/// Sleeps between two looks at a page, and the longer the more of them have been in vain.
pub(crate) async fn pause(start: Instant) {
    let time = (start.elapsed() / 4).clamp(Duration::from_millis(15), Duration::from_millis(150));
    tokio::time::sleep(time).await;
}

impl Page {
    /// Opens a blank tab, with cookies and storage of its own.
    pub async fn new(browser: &Browser, options: PageOptions) -> Result<Self> {
        Self::for_purpose(browser, options, Purpose::App).await
    }

    pub(crate) async fn for_purpose(
        browser: &Browser,
        options: PageOptions,
        purpose: Purpose,
    ) -> Result<Self> {
        let browser = browser.clone();
        let (timeout, (width, height)) = (options.timeout, options.size);
        let folder = browser.new_folder();
        let start = async {
            let chromium = browser.inner();
            let context =
                chromium.create_browser_context(CreateBrowserContextParams::default()).await?;
            let downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Allow);
            chromium
                .execute(SetDownloadBehaviorParams {
                    browser_context_id: Some(context.clone()),
                    download_path: Some(folder.join("downloads").display().to_string()),
                    ..downloads
                })
                .await?;
            let target = CreateTargetParams {
                browser_context_id: Some(context.clone()),
                ..CreateTargetParams::new("about:blank")
            };
            let inner = chromium.new_page(target).await?;
            inner.execute(SetDeviceMetricsOverrideParams::new(width, height, 1, false)).await?;
            if width < DESKTOP_WIDTH {
                inner.execute(SetTouchEmulationEnabledParams::new(true)).await?;
            }
            // chromiumoxide pauses each service worker for a debugger, so none starts. Keep it so
            // where some requests are forbidden, because we would not see a worker's requests.
            if options.forbidden.is_empty() {
                inner.execute(SetAutoAttachParams::new(false, false)).await?;
            }
            inner.execute(SetFocusEmulationEnabledParams::new(true)).await?;
            inner.execute(AddScriptToEvaluateOnNewDocumentParams::new(library::INSTALL)).await?;
            Ok((Events::start(&inner, options.clone(), purpose).await?, inner, context))
        };
        let started = browser.call(timeout.max(MIN_BROWSER_TIMEOUT) * 2, start).await?;
        let (events, inner, context) = started
            .map_err(|error| Error::Browser(format!("the browser gave no page: {error}")))?;
        Ok(Self { browser, inner, context, events, watch: Mutex::default(), options, folder })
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
        let _ = std::fs::remove_dir_all(&self.folder);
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
        self.state().await?;
        self.eval::<Value>("window[Symbol.for('old')] = true").await?;
        self.send(ReloadParams::default()).await?;
        self.wait_for("!window[Symbol.for('old')]").await?;
        self.settle().await
    }

    /// The page's address, status and errors, once it has loaded and its requests are answered.
    pub async fn state(&self) -> Result<PageState> {
        self.ask("state", json!([])).await
    }

    /// Waits for the page's open requests that are no reads.
    pub async fn finish_writes(&self) -> Result {
        let start = Instant::now();
        let script = format!("!!{}?.isWriting?.()", library::HANDLE);
        while start.elapsed() < self.patience() && self.evaluate(&script).await? == Ok(json!(true))
        {
            pause(start).await;
        }
        Ok(())
    }

    /// Like [`Page::state`], but it does not wait for requests.
    pub async fn state_now(&self) -> Result<PageState> {
        self.ask_now("state", json!([])).await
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
        let script = format!("({expression}) ? {{ value: null }} : {{ notYet: {not_yet} }}");
        self.poll::<Value>(|_| script.clone()).await?;
        Ok(())
    }

    /// Forgets the console, requests, dialogs and downloads so far.
    pub fn start_anew(&self) {
        self.events.log().start_anew();
        let _ = std::fs::remove_dir_all(self.folder.join("downloads"));
    }

    /// The page's requests since [`Page::start_anew`].
    pub fn requests(&self) -> Vec<PageRequest> {
        self.events.log().network.requests()
    }

    /// All that the console has had since [`Page::start_anew`], each line after its level.
    pub fn messages(&self) -> Vec<String> {
        self.events.log().messages.clone()
    }

    /// The console's errors since the last call.
    pub fn take_console(&self) -> Vec<String> {
        std::mem::take(&mut self.events.log().console)
    }

    /// Fails if the page has tried to go where it may not.
    pub fn check_bounds(&self) -> Result {
        match std::mem::take(&mut self.events.log().refused).first() {
            Some(url) => Err(Error::Page(format!(
                "the page tried to reach {url}, which this runbook may not call"
            ))),
            None => Ok(()),
        }
    }

    /// After an action: lets the page draw it. While a navigation is under way Chromium holds back
    /// our questions, so the second is answered by the new page.
    pub(crate) async fn settle(&self) -> Result {
        self.ask_now::<Value>("settle", json!([])).await?;
        self.state_now().await?;
        self.check_bounds()
    }

    pub(crate) async fn send<C: Command>(&self, command: C) -> Result<C::Response> {
        let done = self.browser.call(self.patience(), self.inner.execute(command)).await?;
        done.map(|response| response.result).map_err(|error| Error::Page(error.to_string()))
    }

    /// Runs `statements` in the document of `node`, with that as `this`.
    pub(crate) async fn run_on_node(&self, node: BackendNodeId, statements: &str) -> Result {
        let resolve = ResolveNodeParams { backend_node_id: Some(node), ..Default::default() };
        let object_id = self.send(resolve).await?.object.object_id;
        let call = CallFunctionOnParams::new(format!("function () {{ {statements} }}"));
        self.send(CallFunctionOnParams { object_id, ..call }).await.map(drop)
    }

    /// Asks the library until it answers, once the page's requests and scripts have arrived.
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: Value,
    ) -> Result<T> {
        let start = Instant::now();
        while start.elapsed() < READ_TIME && self.events.log().network.loads_script(READ_TIME) {
            pause(start).await;
        }
        // A page that never stops asking is used as it is.
        let patience = self.patience() - Duration::from_secs(1);
        self.poll(|waited| library::call(question, &arguments, waited < patience)).await
    }

    /// Like [`Page::ask`], but it waits only for the document.
    pub(crate) async fn ask_now<T: DeserializeOwned>(
        &self,
        question: &str,
        arguments: Value,
    ) -> Result<T> {
        self.poll(|_| library::call(question, &arguments, false)).await
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.options.timeout
    }

    /// The time limit for the browser's own work.
    pub(crate) fn patience(&self) -> Duration {
        self.timeout().max(MIN_BROWSER_TIMEOUT)
    }

    /// `script` is told how long the wait has been.
    async fn poll<T: DeserializeOwned>(&self, script: impl Fn(Duration) -> String) -> Result<T> {
        let start = Instant::now();
        let mut loaded_at = None;
        loop {
            // A question fails if the page navigates meanwhile, so an error is retried too.
            let answer = self
                .evaluate(&script(start.elapsed()))
                .await?
                .and_then(|value| serde_json::from_value(value).map_err(|error| error.to_string()));
            let loading_limit = self.patience();
            let (why, is_late) = match answer {
                Ok(Answer::Value(value)) => {
                    return serde_json::from_value(value)
                        .map_err(|error| Error::Page(error.to_string()));
                }
                // The time that the page took to load is not held against it.
                Ok(Answer::NotYet(why)) => {
                    (why, loaded_at.get_or_insert_with(Instant::now).elapsed() >= self.timeout())
                }
                Ok(Answer::Loading(why)) | Err(why) => (why, start.elapsed() >= loading_limit),
                Ok(Answer::Missing) => {
                    let why = self.evaluate(library::INSTALL).await?.err().unwrap_or_default();
                    (format!("the page cannot be read: {why}"), start.elapsed() >= loading_limit)
                }
            };
            self.check_bounds()?;
            if is_late {
                return Err(Error::Page(why));
            }
            pause(start).await;
        }
    }

    /// The inner error is the page's, such as an exception, and may pass if asked again.
    pub(crate) async fn evaluate(
        &self,
        expression: &str,
    ) -> Result<std::result::Result<Value, String>> {
        self.evaluate_in(None, expression).await
    }

    /// The same in a frame's `context_id`, or with none in the top document.
    pub(crate) async fn evaluate_in(
        &self,
        context_id: Option<ExecutionContextId>,
        expression: &str,
    ) -> Result<std::result::Result<Value, String>> {
        let command = EvaluateParams {
            context_id,
            await_promise: Some(true),
            return_by_value: Some(true),
            ..EvaluateParams::new(expression)
        };
        let done = self.browser.call(self.patience(), self.inner.execute(command)).await?;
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
