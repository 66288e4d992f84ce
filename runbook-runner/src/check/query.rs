//! Finds the values that a phrase is about.

use std::borrow::Cow;
use std::cell::OnceCell;

use runbook_core::diagnostic::Span;
use runbook_core::json::{DeadEnd, Json, Node, Path};
use runbook_format::phrases::api::Query;

use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::reply::Reply;
use super::unreadable::{Unreadable, parse_body};

/// A value that a query found.
pub(super) struct Found {
    pub(super) path: ReplyPath,
    pub(super) value: Json,
    /// Text, as of a header, has no JSON type: there `3` is as much a number as it can be.
    pub(super) is_text: bool,
}

/// Holds the text of a body for a [`Source`], whose JSON borrows from it.
pub(super) type BodyText<'a> = OnceCell<Result<Cow<'a, str>, Unreadable>>;

/// A reply whose body is decoded and parsed at most once, and only if a check needs it.
pub(super) struct Source<'s, 'a> {
    pub(super) reply: &'s Reply<'a>,
    text: &'s BodyText<'a>,
    json: OnceCell<Result<Node<'s>, Unreadable>>,
}

type Selected = Result<Vec<Found>, Box<Mismatch>>;

impl<'s, 'a> Source<'s, 'a> {
    pub(super) fn new(reply: &'s Reply<'a>, text: &'s BodyText<'a>) -> Self {
        Self { reply, text, json: OnceCell::new() }
    }

    pub(super) fn text(&self) -> Result<&'s str, Unreadable> {
        self.text.get_or_init(|| self.reply.text()).as_deref().map_err(Clone::clone)
    }

    pub(super) fn json(&self) -> Result<Node<'s>, Unreadable> {
        self.json.get_or_init(|| parse_body(self.text()?)).clone()
    }

    /// Like [`Source::select`], for a predicate that would hold of any garbled text.
    pub(super) fn select_for_absence(&self, query: &Query, span: Span) -> Selected {
        let mut values = self.select(query, span)?;
        if matches!(query, Query::Header(_) | Query::Path(_)) {
            return Ok(values);
        }
        let (path, text) = (ReplyPath::of(ReplyPart::Body), self.text().unwrap_or_default());
        if ('\0'..='\u{6}').any(|control| text.contains(control)) {
            let kind = MismatchKind::Unreadable(Unreadable::BodyNotText);
            return Err(Mismatch::new(span, path, kind).into());
        }
        // A server may send UTF-8 and declare another charset, which would hide each accent.
        if let (Query::Body, Ok(sent)) = (query, str::from_utf8(self.reply.body))
            && !sent.is_ascii()
            && !sent.ends_with(text)
        {
            values.push(Found { path, value: sent.into(), is_text: true });
        }
        Ok(values)
    }

    /// At least one value, or else the mismatch of the phrase at `span`.
    pub(super) fn select(&self, query: &Query, span: Span) -> Selected {
        let (part, texts) = match query {
            Query::Path(path) => return self.at_path(path, span),
            Query::Header(name) => {
                let value = self.reply.header(name.as_str());
                (ReplyPart::Header(name.to_string()), value.map(|text| vec![Json::from(&*text)]))
            }
            Query::Body => (ReplyPart::Body, self.text().map(|text| vec![text.into()])),
            Query::BodyLines => (ReplyPart::Body, self.text().map(with_plain_line_ends)),
            Query::Between(start, end) => {
                let stretches = self.text().map(|text| between(text, start, end));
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
            Some(DeadEnd::RepeatedKey(at)) => Err(mismatch(at, MismatchKind::RepeatedKey)),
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
