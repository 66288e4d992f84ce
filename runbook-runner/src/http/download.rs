//! Reads the body of a reply, and bounds the memory that the large ones of all passes take at once.

use std::time::Duration;

use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::check::{EVENT_STREAM, EventCounter};
use crate::{Error, Result};

pub(super) const MAX_BODY_BYTES: usize = 64 << 20;

/// A body up to this size never waits.
const SMALL_BYTES: usize = 2 << 20;

/// What the large bodies that are being read may take together.
const BUDGET_BYTES: usize = 2 * MAX_BODY_BYTES;

/// After this, a body is read without a share. Servers close a connection that nobody reads, some
/// after 30 seconds, and that would fail a healthy app.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub(super) fn check_size(bytes: usize) -> Result {
    if bytes > MAX_BODY_BYTES {
        let limit = MAX_BODY_BYTES >> 20;
        return Err(Error::failed(format!("the body is larger than the limit of {limit} MiB")));
    }
    Ok(())
}

/// The memory that large bodies share while they are read.
///
/// A body takes its whole share at once and gives it back before its request returns, so no holder
/// ever waits for another.
pub(super) struct Budget(Semaphore);

impl Budget {
    pub(super) fn new() -> Self {
        Self(Semaphore::new(BUDGET_BYTES))
    }

    /// `None` if no share came free in time.
    pub(super) async fn reserve(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        let share = self.0.acquire_many(u32::try_from(bytes).ok()?);
        tokio::time::timeout(LONGEST_WAIT, share).await.ok()?.ok()
    }
}

/// A reply whose body is being read.
pub(super) struct Download {
    pub(super) incoming: reqwest::Response,
    pub(super) body: Vec<u8>,
    declared_bytes: Option<usize>,
    events: Option<EventCounter>,
    /// Whether all that is needed of it has been read.
    is_whole: bool,
}

/// The body of a refusal is always read, since it may hold what it must not.
fn is_event_stream(incoming: &reqwest::Response) -> bool {
    let content_type =
        incoming.headers().get(CONTENT_TYPE).map(|it| it.as_bytes().to_ascii_lowercase());
    incoming.status().is_success()
        && content_type.is_some_and(|it| it.starts_with(EVENT_STREAM.as_bytes()))
        && !incoming.headers().contains_key(CONTENT_ENCODING)
}

impl Download {
    /// Reads the body to its end, unless it turns out to be large. An event stream, which may have
    /// no end, is left after `events_needed`.
    pub(super) async fn start(
        incoming: reqwest::Response,
        events_needed: Option<usize>,
    ) -> reqwest::Result<Self> {
        let events = events_needed.filter(|_| is_event_stream(&incoming)).map(EventCounter::new);
        let declared_bytes =
            incoming.content_length().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let is_whole = events.as_ref().is_some_and(EventCounter::has_enough);
        let mut download = Self { incoming, body: Vec::new(), declared_bytes, events, is_whole };
        if declared_bytes.is_none_or(|bytes| bytes <= SMALL_BYTES) {
            download.read_past(SMALL_BYTES).await?;
        }
        Ok(download)
    }

    /// How large the body may get. `None` if it has been read to its end.
    pub(super) fn bytes_needed(&self) -> Option<usize> {
        (!self.is_whole).then(|| self.declared_bytes.unwrap_or(MAX_BODY_BYTES))
    }

    /// Reads to the end of the body, or until it is larger than `bytes`.
    pub(super) async fn read_past(&mut self, bytes: usize) -> reqwest::Result<()> {
        self.body.reserve_exact(self.declared_bytes.unwrap_or(0).min(bytes));
        while !self.is_whole && self.body.len() <= bytes {
            match self.incoming.chunk().await? {
                Some(chunk) => match &mut self.events {
                    Some(events) => {
                        self.body.extend_from_slice(events.take_from(&chunk));
                        self.is_whole = events.has_enough();
                    }
                    None => self.body.extend_from_slice(&chunk),
                },
                None => self.is_whole = true,
            }
        }
        Ok(())
    }
}
