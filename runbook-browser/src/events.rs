//! What a page does on its own: requests that may not go out, dialogs, and console errors.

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
    ConsoleApiCalledType, EventConsoleApiCalled, EventExceptionThrown, RemoteObject,
};
use futures_util::StreamExt;
use runbook_core::lock;
use runbook_core::text::is_below;
use tokio::task::AbortHandle;

use crate::PageOptions;

const KEPT_LINES: usize = 50;

#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) console: Vec<String>,
    pub(crate) refused: Vec<String>,
}

pub(crate) struct Events {
    seen: Arc<Mutex<Seen>>,
    task: AbortHandle,
}

fn describe(object: &RemoteObject) -> String {
    let value = object
        .value
        .as_ref()
        .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from));
    value.or_else(|| object.description.clone()).unwrap_or_default()
}

/// Lets a request go out, or stops it. `refuse` is told before the page is.
async fn answer(
    page: &chromiumoxide::Page,
    paused: &EventRequestPaused,
    options: &PageOptions,
    refuse: impl Fn(String),
) {
    let (id, url) = (paused.request_id.clone(), &paused.request.url);
    let is_document = paused.resource_type == ResourceType::Document;
    let is_forbidden = options.forbidden.iter().any(|prefix| is_below(url, prefix));
    let leaves = is_document && !options.origins.iter().any(|origin| is_below(url, origin));
    if !is_forbidden && !leaves {
        return drop(page.execute(ContinueRequestParams::new(id)).await);
    }
    // A frame from elsewhere stays empty, which need not concern the test.
    if is_forbidden || paused.frame_id.as_ref() == page.target_id().as_ref() {
        refuse(url.clone());
    }
    if !is_document {
        return drop(page.execute(FailRequestParams::new(id, ErrorReason::Aborted)).await);
    }
    // After an aborted navigation chromiumoxide starts no other, so this one gets an empty page,
    // which may not even ask for its icon.
    let mut empty = FulfillRequestParams::new(id, 200);
    empty.response_headers =
        Some(vec![HeaderEntry::new("Content-Security-Policy", "default-src 'none'")]);
    empty.body = Some(String::new().into());
    drop(page.execute(empty).await);
}

impl Events {
    pub(crate) async fn start(
        page: &chromiumoxide::Page,
        options: PageOptions,
    ) -> chromiumoxide::Result<Self> {
        let mut requests = page.event_listener::<EventRequestPaused>().await?;
        let mut dialogs = page.event_listener::<EventJavascriptDialogOpening>().await?;
        let mut calls = page.event_listener::<EventConsoleApiCalled>().await?;
        let mut exceptions = page.event_listener::<EventExceptionThrown>().await?;
        let documents = RequestPattern::builder().resource_type(ResourceType::Document).build();
        let forbidden = options.forbidden.iter().map(|prefix| {
            RequestPattern::builder()
                .url_pattern(format!("{}*", prefix.trim_end_matches('/')))
                .build()
        });
        page.execute(fetch::EnableParams::builder().patterns(forbidden.chain([documents])).build())
            .await?;

        let seen = Arc::new(Mutex::new(Seen::default()));
        let (page, own) = (page.clone(), seen.clone());
        let note = move |list: fn(&mut Seen) -> &mut Vec<String>, line: String| {
            let mut seen = lock(&own);
            if list(&mut seen).len() < KEPT_LINES {
                list(&mut seen).push(line);
            }
        };
        // A command fails here only when its page or request has gone.
        let task = tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(paused) = requests.next() => answer(&page, &paused, &options, |url| note(|seen| &mut seen.refused, url)).await,
                    Some(_) = dialogs.next() => drop(page.execute(HandleJavaScriptDialogParams::new(true)).await),
                    Some(call) = calls.next() => if call.r#type == ConsoleApiCalledType::Error {
                        note(|seen| &mut seen.console, call.args.iter().map(describe).collect::<Vec<_>>().join(" "));
                    },
                    Some(thrown) = exceptions.next() => {
                        let details = &thrown.exception_details;
                        note(|seen| &mut seen.console, details.exception.as_ref().map_or(details.text.clone(), describe));
                    }
                    else => break,
                }
            }
        });
        Ok(Self { seen, task: task.abort_handle() })
    }

    pub(crate) fn seen(&self) -> MutexGuard<'_, Seen> {
        lock(&self.seen)
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.task.abort();
    }
}
