//! What a page does on its own: requests that may not go out, dialogs, and the console.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use chromiumoxide::cdp::browser_protocol::fetch::{
    self, ContinueRequestParams, EventRequestPaused, FailRequestParams, FulfillRequestParams,
    HeaderEntry, RequestPattern,
};
use chromiumoxide::cdp::browser_protocol::network::{ErrorReason, ResourceType};
use chromiumoxide::cdp::browser_protocol::page::{
    EventJavascriptDialogOpening, HandleJavaScriptDialogParams,
};
use chromiumoxide::cdp::js_protocol::runtime::{
    AddBindingParams, ConsoleApiCalledType, EventBindingCalled, EventConsoleApiCalled,
    EventExceptionThrown, RemoteObject,
};
use futures_util::StreamExt;
use runbook_core::lock;
use runbook_core::text::is_below;
use serde_json::Value;
use tokio::task::AbortHandle;

use crate::PageOptions;
use crate::network::{Network, NetworkEvents};

const KEPT_LINES: usize = 50;

#[derive(Default)]
pub(crate) struct EventLog {
    pub(crate) console: Vec<String>,
    /// The URLs of the requests that were stopped.
    pub(crate) refused: Vec<String>,
    /// The console at every level.
    pub(crate) messages: Vec<String>,
    pub(crate) network: Network,
    /// What the browser's own dialogs have said.
    pub(crate) questions: Vec<String>,
    pub(crate) dismisses_next: bool,
    /// What was seen of each watched absence.
    pub(crate) sightings: HashMap<String, String>,
}

impl EventLog {
    pub(crate) fn start_anew(&mut self) {
        self.console.clear();
        self.messages.clear();
        self.questions.clear();
        self.dismisses_next = false;
        self.network.start_anew();
    }

    fn add_message(&mut self, level: &ConsoleApiCalledType, line: String) {
        keep(&mut self.messages, format!("{}: {line}", level.as_ref()));
        if *level == ConsoleApiCalledType::Error {
            keep(&mut self.console, line);
        }
    }
}

/// What a tab is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    App,
    /// Drawing pictures. Each address gives it an empty page, which can load styles and images.
    Drawing,
}

pub(crate) struct Events {
    log: Arc<Mutex<EventLog>>,
    task: AbortHandle,
}

fn describe(object: &RemoteObject) -> String {
    match &object.value {
        Some(Value::String(text)) => text.clone(),
        Some(value) => value.to_string(),
        None => object.description.clone().unwrap_or_default(),
    }
}

fn keep(lines: &mut Vec<String>, line: String) {
    if lines.len() < KEPT_LINES {
        lines.push(line);
    }
}

/// Lets a request go out, or stops it. A refusal is logged before the page learns of it.
async fn filter_request(
    page: &chromiumoxide::Page,
    paused: &EventRequestPaused,
    options: &PageOptions,
    purpose: Purpose,
    log: &Mutex<EventLog>,
) {
    let (id, url) = (paused.request_id.clone(), &paused.request.url);
    let is_document = paused.resource_type == ResourceType::Document;
    let is_forbidden = options.forbidden.iter().any(|prefix| is_below(url, prefix));
    let leaves_the_app = is_document && !options.origins.iter().any(|origin| is_below(url, origin));
    if is_document && purpose == Purpose::Drawing {
        let policy =
            "default-src 'none'; style-src * 'unsafe-inline'; img-src * data:; font-src * data:";
        let _ = page.execute(empty_page(id, policy)).await;
        return;
    }
    if !is_forbidden && !leaves_the_app {
        let _ = page.execute(ContinueRequestParams::new(id)).await;
        return;
    }
    // A frame from elsewhere stays empty, which need not concern the test.
    let is_top = paused.frame_id.as_ref() == page.target_id().as_ref();
    if purpose == Purpose::App && (is_forbidden || is_top) {
        keep(&mut lock(log).refused, url.clone());
    }
    if !is_document {
        let _ = page.execute(FailRequestParams::new(id, ErrorReason::Aborted)).await;
        return;
    }
    // After an aborted navigation chromiumoxide starts no other, so this one gets an empty page,
    // which may not even ask for its icon.
    let _ = page.execute(empty_page(id, "default-src 'none'")).await;
}

fn empty_page(id: fetch::RequestId, policy: &str) -> FulfillRequestParams {
    let mut empty = FulfillRequestParams::new(id, 200);
    empty.response_headers = Some(vec![
        HeaderEntry::new("Content-Security-Policy", policy),
        HeaderEntry::new("Content-Type", "text/html; charset=utf-8"),
    ]);
    // `<!doctype html>`, in Base64.
    empty.body = Some(String::from("PCFkb2N0eXBlIGh0bWw+").into());
    empty
}

impl Events {
    pub(crate) async fn start(
        page: &chromiumoxide::Page,
        options: PageOptions,
        purpose: Purpose,
    ) -> chromiumoxide::Result<Self> {
        let mut requests = page.event_listener::<EventRequestPaused>().await?;
        let mut dialogs = page.event_listener::<EventJavascriptDialogOpening>().await?;
        let mut calls = page.event_listener::<EventConsoleApiCalled>().await?;
        let mut exceptions = page.event_listener::<EventExceptionThrown>().await?;
        let mut sightings = page.event_listener::<EventBindingCalled>().await?;
        let mut network = NetworkEvents::listen(page).await?;
        page.execute(AddBindingParams::new("runbookSaw")).await?;
        let documents = RequestPattern::builder().resource_type(ResourceType::Document).build();
        let forbidden = options.forbidden.iter().map(|prefix| {
            RequestPattern::builder()
                .url_pattern(format!("{}*", prefix.trim_end_matches('/')))
                .build()
        });
        page.execute(fetch::EnableParams::builder().patterns(forbidden.chain([documents])).build())
            .await?;

        let log = Arc::new(Mutex::new(EventLog::default()));
        let (page, task_log) = (page.clone(), log.clone());
        // A command fails here only when its page or request has gone.
        let task = tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(paused) = requests.next() => {
                        filter_request(&page, &paused, &options, purpose, &task_log).await;
                    }
                    Some(event) = network.next() => lock(&task_log).network.note(event),
                    Some(dialog) = dialogs.next() => {
                        let accepts = {
                            let mut log = lock(&task_log);
                            keep(&mut log.questions, dialog.message.clone());
                            !std::mem::take(&mut log.dismisses_next)
                        };
                        let _ = page.execute(HandleJavaScriptDialogParams::new(accepts)).await;
                    }
                    Some(sighting) = sightings.next() => {
                        if let Ok((key, seen)) = serde_json::from_str(&sighting.payload) {
                            lock(&task_log).sightings.insert(key, seen);
                        }
                    }
                    Some(call) = calls.next() => {
                        let arguments: Vec<_> = call.args.iter().map(describe).collect();
                        lock(&task_log).add_message(&call.r#type, arguments.join(" "));
                    }
                    Some(thrown) = exceptions.next() => {
                        let details = &thrown.exception_details;
                        let line = details.exception.as_ref().map_or(details.text.clone(), describe);
                        lock(&task_log).add_message(&ConsoleApiCalledType::Error, line);
                    }
                    else => break,
                }
            }
        });
        Ok(Self { log, task: task.abort_handle() })
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, EventLog> {
        lock(&self.log)
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.task.abort();
    }
}
