//! Bodies that hold several JSON values: server-sent events and NDJSON.

use std::num::NonZeroUsize;

use runbook_core::json::{Node, quote};
use sse_core::{SseDecoder, SseEvent};

use super::unreadable::Unreadable;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

/// The size of a body is limited already.
fn decoder() -> SseDecoder {
    SseDecoder::with_limit(NonZeroUsize::MAX)
}

/// Tells when enough of a stream has come.
pub(crate) struct EventCounter {
    decoder: Box<SseDecoder>,
    missing: usize,
}

impl EventCounter {
    pub(crate) fn new(needed: usize) -> Self {
        Self { decoder: Box::new(decoder()), missing: needed }
    }

    pub(crate) fn has_enough(&self) -> bool {
        self.missing == 0
    }

    /// The start of `chunk`, up to the end of the last event that is needed.
    pub(crate) fn take_from<'c>(&mut self, chunk: &'c [u8]) -> &'c [u8] {
        let mut rest = chunk;
        while !self.has_enough()
            && let Some(event) = self.decoder.next(&mut rest)
        {
            self.missing -= usize::from(matches!(event, Ok(SseEvent::Message(_))));
        }
        &chunk[..chunk.len() - rest.len()]
    }
}

/// The first `limit` events, as a JSON array of `{ "event": …, "data": … }`, with any `id`.
pub(super) fn events_as_json(stream: &str, limit: usize) -> String {
    let (mut decoder, mut rest, mut events) = (decoder(), stream.as_bytes(), Vec::new());
    while events.len() < limit
        && let Some(event) = decoder.next(&mut rest)
    {
        let Ok(SseEvent::Message(message)) = event else { continue };
        let data = Node::parse(&message.data).map_or_else(|_| quote(&message.data), Node::compact);
        let id =
            message.last_event_id.map(|id| format!(r#","id":{}"#, quote(&id))).unwrap_or_default();
        events.push(format!(r#"{{"event":{},"data":{data}{id}}}"#, quote(&message.event)));
    }
    format!("[{}]", events.join(","))
}

pub(super) fn is_json_lines(media_type: &str) -> bool {
    ["ndjson", "jsonl", "jsonlines"].iter().any(|name| media_type.ends_with(name))
}

/// The lines as a JSON array.
pub(super) fn lines_as_json(text: &str) -> Result<String, Unreadable> {
    let mut items = Vec::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        items.push(
            Node::parse(line).map_err(|error| Unreadable::LineNotJson(index + 1, error))?.raw(),
        );
    }
    Ok(format!("[{}]", items.join(",")))
}
