//! A page's requests, as the browser reports them. Only it knows of scripts that are on their way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chromiumoxide::cdp::browser_protocol::network::{
    EventLoadingFailed, EventLoadingFinished, EventRequestWillBeSent, EventResponseReceived,
    RequestId, ResourceType,
};
use chromiumoxide::listeners::EventStream;
use futures_util::StreamExt;

const KEPT_REQUESTS: usize = 200;

/// The time that a page gets to run a script which has just arrived, if it had to be waited for.
const RUN_TIME: Duration = Duration::from_millis(100);

/// One request of a page.
#[derive(Debug, Clone)]
pub struct PageRequest {
    /// In capitals.
    pub method: String,
    /// The whole address.
    pub url: String,
    /// That of the reply, if one came.
    pub status: Option<u16>,
    /// The browser's word for why it failed.
    pub failure: Option<String>,
    /// When it was sent.
    pub sent_at: Instant,
    /// `None` while it is open.
    pub took: Option<Duration>,
    /// Whether it is for a page or for data, and not for a script, a style or an image.
    pub is_call: bool,
}

pub(crate) enum NetworkEvent {
    Sent(Arc<EventRequestWillBeSent>),
    Answered(Arc<EventResponseReceived>),
    Finished(Arc<EventLoadingFinished>),
    Failed(Arc<EventLoadingFailed>),
}

pub(crate) struct NetworkEvents {
    sent: EventStream<EventRequestWillBeSent>,
    answered: EventStream<EventResponseReceived>,
    finished: EventStream<EventLoadingFinished>,
    failed: EventStream<EventLoadingFailed>,
}

impl NetworkEvents {
    pub(crate) async fn listen(page: &chromiumoxide::Page) -> chromiumoxide::Result<Self> {
        Ok(Self {
            sent: page.event_listener().await?,
            answered: page.event_listener().await?,
            finished: page.event_listener().await?,
            failed: page.event_listener().await?,
        })
    }

    /// Each kind has its own queue, so the earlier kinds are read first.
    pub(crate) async fn next(&mut self) -> Option<NetworkEvent> {
        tokio::select! {
            biased;
            Some(event) = self.sent.next() => Some(NetworkEvent::Sent(event)),
            Some(event) = self.answered.next() => Some(NetworkEvent::Answered(event)),
            Some(event) = self.finished.next() => Some(NetworkEvent::Finished(event)),
            Some(event) = self.failed.next() => Some(NetworkEvent::Failed(event)),
            else => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Network {
    requests: Vec<(RequestId, PageRequest)>,
    /// When each script or style that is on its way was asked for, and whether anything waited for it.
    scripts: HashMap<RequestId, (Instant, bool)>,
    script_arrived_at: Option<Instant>,
}

impl Network {
    pub(crate) fn note(&mut self, event: NetworkEvent) {
        match event {
            NetworkEvent::Sent(sent) => self.begin(&sent),
            NetworkEvent::Answered(reply) => {
                if let Some(request) = self.find(&reply.request_id) {
                    request.status = reply.response.status.try_into().ok();
                }
            }
            NetworkEvent::Finished(end) => self.end(&end.request_id, None),
            NetworkEvent::Failed(end) => self.end(&end.request_id, Some(end.error_text.clone())),
        }
    }

    fn begin(&mut self, sent: &EventRequestWillBeSent) {
        use ResourceType::{Document, EventSource, Fetch, Script, Stylesheet, Xhr};
        let (id, url) = (&sent.request_id, &sent.request.url);
        if let Some(redirect) = &sent.redirect_response
            && let Some(request) = self.find(id)
        {
            request.status = redirect.status.try_into().ok();
            request.took = Some(request.sent_at.elapsed());
        }
        if !url.starts_with("http") || url.ends_with("/favicon.ico") {
            return;
        }
        // The script of a worker has no loader, and its end is reported to the worker.
        if matches!(sent.r#type, Some(Script | Stylesheet)) && !sent.loader_id.as_ref().is_empty() {
            self.scripts.insert(id.clone(), (Instant::now(), false));
        }
        if self.requests.len() == KEPT_REQUESTS {
            let oldest_file = self.requests.iter().position(|(_, request)| !request.is_call);
            self.requests.remove(oldest_file.unwrap_or_default());
        }
        let request = PageRequest {
            method: sent.request.method.clone(),
            url: url.clone(),
            status: None,
            failure: None,
            sent_at: Instant::now(),
            took: None,
            is_call: matches!(sent.r#type, Some(Document | Fetch | Xhr | EventSource)),
        };
        self.requests.push((id.clone(), request));
    }

    fn end(&mut self, id: &RequestId, failure: Option<String>) {
        if let Some((_, true)) = self.scripts.remove(id) {
            self.script_arrived_at = Some(Instant::now());
        }
        if let Some(request) = self.find(id) {
            request.took = Some(request.sent_at.elapsed());
            request.failure = failure;
        }
    }

    fn find(&mut self, id: &RequestId) -> Option<&mut PageRequest> {
        self.requests.iter_mut().rfind(|(other, _)| other == id).map(|(_, request)| request)
    }

    /// Whether a script is on its way that was asked for at most `age` ago.
    pub(crate) fn loads_script(&mut self, age: Duration) -> bool {
        let mut is_loading = self.script_arrived_at.is_some_and(|at| at.elapsed() < RUN_TIME);
        for (sent_at, is_awaited) in self.scripts.values_mut() {
            *is_awaited = true;
            is_loading |= sent_at.elapsed() < age;
        }
        is_loading
    }

    pub(crate) fn requests(&self) -> Vec<PageRequest> {
        self.requests.iter().map(|(_, request)| request.clone()).collect()
    }

    pub(crate) fn start_anew(&mut self) {
        self.requests.clear();
    }
}
