//! Finds the values that a phrase is about.

use std::cell::OnceCell;

use runbook_core::diagnostic::Span;
use runbook_core::json::{DeadEnd, Json, Node, Path};
use runbook_format::phrases::api::Query;

use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::reply::{Reply, Unreadable};

/// A value that a query found.
pub(super) struct Found {
    pub(super) path: ReplyPath,
    pub(super) value: Json,
    /// Text, as of a header, has no JSON type: there `3` is as much a number as it can be.
    pub(super) is_text: bool,
}

/// A reply whose body is parsed at most once, and only if a check needs it.
pub(super) struct Source<'a> {
    pub(super) reply: &'a Reply<'a>,
    json: OnceCell<Result<Node<'a>, Unreadable>>,
}

type Selected = Result<Vec<Found>, Box<Mismatch>>;

impl<'a> Source<'a> {
    pub(super) fn new(reply: &'a Reply<'a>) -> Self {
        Self { reply, json: OnceCell::new() }
    }

    pub(super) fn json(&self) -> Result<Node<'a>, Unreadable> {
        self.json.get_or_init(|| self.reply.json()).clone()
    }

    /// At least one value, or else the mismatch of the phrase at `span`.
    pub(super) fn select(&self, query: &Query, span: Span) -> Selected {
        let (part, texts) = match query {
            Query::Path(path) => return self.at_path(path, span),
            Query::Header(name) => {
                let value = self.reply.header(name.as_str());
                (ReplyPart::Header(name.to_string()), value.map(|text| vec![Json::from(&*text)]))
            }
            Query::Body => (ReplyPart::Body, self.reply.text().map(|text| vec![text.into()])),
            Query::BodyLines => (ReplyPart::Body, self.reply.text().map(with_plain_line_ends)),
            Query::Between(start, end) => {
                let stretches = self.reply.text().map(|text| between(text, start, end));
                (ReplyPart::Between(start.clone(), end.clone()), stretches)
            }
        };
        let path = ReplyPath::of(part);
        match texts {
            Err(why) => Err(Mismatch::new(span, path, MismatchKind::Unreadable(why)).into()),
            Ok(texts) if texts.is_empty() => {
                Err(Mismatch::new(span, path, MismatchKind::NoStretch).into())
            }
            Ok(texts) => {
                let found = |value| Found { path: path.clone(), value, is_text: true };
                Ok(texts.into_iter().map(found).collect())
            }
        }
    }

    fn at_path(&self, path: &Path, span: Span) -> Selected {
        let mismatch = |at, kind| Box::new(Mismatch::new(span, ReplyPath::in_body(at), kind));
        let body = self.json();
        let body =
            body.map_err(|why| mismatch(Default::default(), MismatchKind::Unreadable(why)))?;
        let selection = path.select(body);
        match selection.dead_end {
            Some(DeadEnd::MissingKey(at)) => Err(mismatch(at, MismatchKind::MissingKey)),
            Some(DeadEnd::NoItems(at)) => Err(mismatch(at, MismatchKind::NoItems)),
            None => {
                let found = selection.found.into_iter().map(|(at, node)| Found {
                    path: ReplyPath::in_body(at),
                    value: node.to_json(),
                    is_text: false,
                });
                Ok(found.collect())
            }
        }
    }
}

fn with_plain_line_ends(text: &str) -> Vec<Json> {
    vec![text.lines().collect::<Vec<_>>().join("\n").as_str().into()]
}

fn between(text: &str, start: &str, end: &str) -> Vec<Json> {
    let stretches = text.split(start).skip(1).filter_map(|rest| rest.split_once(end));
    stretches.map(|(stretch, _)| stretch.into()).collect()
}
