//! A reply whose body is decoded and parsed at most once, and only if a check needs it.

use std::borrow::Cow;
use std::cell::OnceCell;

use runbook_core::json::{Json, Node};

use super::events::{EVENT_STREAM, events_as_json, is_json_lines, lines_as_json};
use super::mismatch::ReplyPath;
use super::reply::Reply;
use super::unreadable::{Unreadable, parse_body};

/// A value that a query found.
pub(super) struct Found {
    pub(super) path: ReplyPath,
    /// Text, as of a header, is untyped: there `3` is as much a number as it can be.
    pub(super) value: Json,
}

/// Holds the texts of a body for a [`Source`], whose JSON borrows from them.
#[derive(Default)]
pub(super) struct BodyText<'a> {
    decoded: OnceCell<Result<Cow<'a, str>, Unreadable>>,
    /// Of a body with several values.
    as_array: OnceCell<String>,
}

pub(super) struct Source<'s, 'a> {
    pub(super) reply: &'s Reply<'a>,
    text: &'s BodyText<'a>,
    /// How many events the checks speak of, if they say so.
    events: Option<usize>,
    json: OnceCell<Result<Node<'s>, Unreadable>>,
    #[cfg(feature = "jsonpath")]
    pub(super) tree: OnceCell<super::jsonpath::Tree<'s>>,
    #[cfg(feature = "xpath")]
    pub(super) markup: OnceCell<Result<super::xpath::Document, Unreadable>>,
}

impl<'s, 'a> Source<'s, 'a> {
    pub(super) fn new(reply: &'s Reply<'a>, text: &'s BodyText<'a>, events: Option<usize>) -> Self {
        Self {
            reply,
            text,
            events,
            json: OnceCell::new(),
            #[cfg(feature = "jsonpath")]
            tree: OnceCell::new(),
            #[cfg(feature = "xpath")]
            markup: OnceCell::new(),
        }
    }

    pub(super) fn text(&self) -> Result<&'s str, Unreadable> {
        self.text.decoded.get_or_init(|| self.reply.text()).as_deref().map_err(Clone::clone)
    }

    /// Events and lines of JSON are an array.
    pub(super) fn json(&self) -> Result<Node<'s>, Unreadable> {
        self.json.get_or_init(|| self.parse()).clone()
    }

    fn parse(&self) -> Result<Node<'s>, Unreadable> {
        let (text, media_type) = (self.text()?, self.reply.media_type());
        let array = if media_type == EVENT_STREAM {
            events_as_json(text, self.events.unwrap_or(usize::MAX))
        } else if self.events.is_some() {
            return Err(Unreadable::NoEventStream(media_type));
        } else if is_json_lines(&media_type) {
            lines_as_json(text)?
        } else {
            return parse_body(text);
        };
        parse_body(self.text.as_array.get_or_init(|| array))
    }
}
