//! Finds the values that a phrase is about.

use percent_encoding::percent_decode_str;
use runbook_core::diagnostic::Span;
use runbook_core::json::{DeadEnd, Json, Path, Selection};
use runbook_format::expression::Expression;
use runbook_format::phrases::api::{Escapes, KeyPath, Predicate, Query};

use super::matcher::Matcher;
use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::source::{Found, Source};
use super::unreadable::Unreadable;
use super::{links, set_cookie};

/// Why a query gives no values.
pub(super) enum Missing {
    /// A name in its path has no value, which the matcher knows.
    Name,
    /// The reply cannot be read there, or the path leads nowhere.
    Mismatch(Box<(ReplyPath, MismatchKind)>),
}

impl Missing {
    pub(super) fn at(path: ReplyPath, kind: MismatchKind) -> Self {
        Self::Mismatch(Box::new((path, kind)))
    }

    pub(super) fn report(self, matcher: &mut Matcher<'_>, span: Span) {
        if let Self::Mismatch(mismatch) = self {
            matcher.report(|| Mismatch::new(span, mismatch.0, mismatch.1));
        }
    }
}

impl From<Unreadable> for Missing {
    fn from(why: Unreadable) -> Self {
        Self::at(ReplyPath::of(ReplyPart::Body), MismatchKind::Unreadable(why))
    }
}

/// Why the values are looked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    ToTest,
    /// Then whatever a person might have meant is found too.
    ToRuleOut,
}

/// At least one value, or else none and a mismatch.
pub(super) fn select_for(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    predicate: &Predicate,
    span: Span,
) -> Vec<Found> {
    let mut selected = select_as_compared(matcher, source, query, predicate, span);
    if predicate.is_an_absence() && matches!(query, Query::Body | Query::Between(..)) {
        selected = selected.and_then(|values| with_other_readings(values, source, query));
    }
    if let (Query::Cookie(name, _), Predicate::Exists(())) = (query, predicate)
        && set_cookie::named(source.reply, name)
            .iter()
            .all(|it| it.is_cleared(source.reply.received))
    {
        selected = Err(Missing::at(ReplyPath::of(part(query)), MismatchKind::NotFound));
    }
    selected.unwrap_or_else(|missing| {
        missing.report(matcher, span);
        Vec::new()
    })
}

/// The values, if there are any. Nothing is reported.
pub(super) fn try_select(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    predicate: &Predicate,
    span: Span,
) -> Vec<Found> {
    let mut values = Vec::new();
    matcher.holds(|matcher| {
        values = select_as_compared(matcher, source, query, predicate, span).unwrap_or_default();
    });
    values
}

/// A link that is compared with a path is a path too. As a whole URL it would differ from any.
fn select_as_compared(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    predicate: &Predicate,
    span: Span,
) -> Result<Vec<Found>, Missing> {
    let mut values = select(matcher, source, query, span)?;
    if let Query::Link(_) = query {
        for found in &mut values {
            if let Some(path) = links::as_path(&found.value, predicate, source.reply) {
                found.value = path;
            }
        }
    }
    Ok(values)
}

fn select(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    span: Span,
) -> Result<Vec<Found>, Missing> {
    let values = find(matcher, source, query, Purpose::ToTest, span)?;
    let kind = match query {
        _ if !values.is_empty() => return Ok(values),
        Query::Header(name) => MismatchKind::Unreadable(Unreadable::NoHeader(name.to_string())),
        Query::Between(..) => MismatchKind::NoStretch,
        _ => MismatchKind::NotFound,
    };
    Err(Missing::at(ReplyPath::of(part(query)), kind))
}

/// For a predicate that would hold of any garbled text.
fn with_other_readings(
    mut values: Vec<Found>,
    source: &Source<'_, '_>,
    query: &Query,
) -> Result<Vec<Found>, Missing> {
    let text = source.text()?;
    if ('\0'..='\u{6}').any(|control| text.contains(control)) {
        return Err(Unreadable::BodyNotText.into());
    }
    // A server may send UTF-8 and declare another charset, which would hide each accent.
    if let (Query::Body, Ok(sent)) = (query, str::from_utf8(source.reply.body))
        && !sent.is_ascii()
        && !sent.ends_with(text)
    {
        values.push(Found {
            path: ReplyPath::of(ReplyPart::Body),
            value: Json::from(sent).untyped(),
        });
    }
    Ok(values)
}

fn part(query: &Query) -> ReplyPart {
    match query {
        Query::Header(name) => ReplyPart::Header(name.to_string()),
        Query::Cookie(name, _) => ReplyPart::Cookie(name.clone()),
        Query::Link(relation) => ReplyPart::Link(relation.clone()),
        Query::Body | Query::BodyLines | Query::Path(_) => ReplyPart::Body,
        Query::Between(start, end, _) => ReplyPart::Between(start.clone(), end.clone()),
        Query::JsonPath(path) | Query::XPath(path) => ReplyPart::Selected(path.to_string()),
        Query::ListOf(_) => ReplyPart::List,
    }
}

/// The values of `query`, of which there may be none.
pub(super) fn find(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    purpose: Purpose,
    span: Span,
) -> Result<Vec<Found>, Missing> {
    let reply = source.reply;
    let texts: Vec<String> = match query {
        Query::Path(path) => {
            return in_body(fill_path(matcher, path, span)?.select(source.json()?));
        }
        Query::JsonPath(path) => return at_jsonpath(matcher, source, path, span),
        Query::ListOf(query) => return Ok(vec![as_list(&select(matcher, source, query, span)?)?]),
        Query::XPath(path) => {
            let path = path.fill(&mut |name| matcher.value_in_expression(name, span));
            at_xpath(source, &path.ok_or(Missing::Name)?, purpose)?
        }
        Query::Header(name) => match reply.header(name.as_str()) {
            Err(Unreadable::NoHeader(_)) => Vec::new(),
            Err(why) => {
                return Err(Missing::at(ReplyPath::of(part(query)), MismatchKind::Unreadable(why)));
            }
            Ok(value) => vec![value],
        },
        Query::Cookie(name, escapes) => {
            let read = |value: String| match escapes {
                Escapes::Read => percent_decode_str(value.trim_matches('"'))
                    .decode_utf8()
                    .map_or(value.clone(), Into::into),
                Escapes::Kept => value,
            };
            set_cookie::named(reply, name).into_iter().map(|cookie| read(cookie.value)).collect()
        }
        Query::Link(relation) => links::targets(reply, relation)?,
        Query::Body => {
            return Ok(vec![Found {
                path: ReplyPath::of(ReplyPart::Body),
                value: Json::from(source.text()?).untyped(),
            }]);
        }
        Query::BodyLines => vec![source.text()?.lines().collect::<Vec<_>>().join("\n")],
        Query::Between(start, end, escapes) => {
            let media_type = reply.media_type();
            let is_markup = media_type.ends_with("html") || media_type.ends_with("xml");
            let mut stretches = Vec::new();
            for (stretch, _) in
                source.text()?.split(start).skip(1).filter_map(|it| it.split_once(end))
            {
                // As in an attribute, so that `&copy=1` in a URL stays.
                let is_escaped = is_markup && *escapes == Escapes::Read;
                stretches.push(if is_escaped {
                    htmlize::unescape_attribute(stretch).into()
                } else {
                    stretch.into()
                });
            }
            stretches
        }
    };
    let path = ReplyPath::of(part(query));
    let found = |text: String| Found { path: path.clone(), value: Json::from(&*text).untyped() };
    Ok(texts.into_iter().map(found).collect())
}

pub(super) fn fill_path(
    matcher: &mut Matcher<'_>,
    path: &KeyPath,
    span: Span,
) -> Result<Path, Missing> {
    path.fill(|key| matcher.fill_key(key, span).map(Into::into)).ok_or(Missing::Name)
}

/// The values of a dotted path, unless it could not go on somewhere.
pub(super) fn in_body(selection: Selection<'_>) -> Result<Vec<Found>, Missing> {
    let (at, kind) = match selection.dead_end {
        Some(DeadEnd::MissingKey(at)) => (at, MismatchKind::MissingKey),
        Some(DeadEnd::NoItems(at)) => (at, MismatchKind::NoItems),
        Some(DeadEnd::RepeatedKey(at)) => (at, MismatchKind::RepeatedKey),
        Some(DeadEnd::TwoReadings(at)) => (at, MismatchKind::TwoReadings),
        None => {
            let found = selection.found.into_iter();
            return Ok(found
                .map(|(at, node)| Found { path: ReplyPath::in_body(at), value: node.to_json() })
                .collect());
        }
    };
    Err(Missing::at(ReplyPath::in_body(at), kind))
}

fn as_list(values: &[Found]) -> Result<Found, Unreadable> {
    let list = Json::of(values.iter().map(|found| &found.value).collect::<Vec<_>>());
    let list = list.map_err(Unreadable::NotJson)?;
    let is_text = values.iter().any(|found| found.value.is_untyped());
    Ok(Found {
        path: ReplyPath::of(ReplyPart::List),
        value: if is_text { list.untyped() } else { list },
    })
}

#[cfg(feature = "jsonpath")]
fn at_jsonpath(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    path: &Expression,
    span: Span,
) -> Result<Vec<Found>, Missing> {
    use runbook_core::json::{Node, Number};

    let body = source.json()?;
    let as_written = path.fill(&mut |name| matcher.value_in_expression(name, span));
    // The text `41`, as from a header, also stands for the number.
    let with_numbers = path.fill(&mut |name| {
        let value = matcher.value_in_expression(name, span)?;
        let text = value.text();
        let number = Node::parse(&text)
            .ok()
            .filter(|_| value.is_untyped() && Number::parse(&text).is_some());
        Some(number.map_or_else(|| value.clone(), Node::to_json))
    });
    let mut readings = vec![as_written.ok_or(Missing::Name)?, with_numbers.ok_or(Missing::Name)?];
    readings.dedup();
    in_body(source.tree.get_or_init(|| super::jsonpath::Tree::new(body)).select(&readings)?)
}

#[cfg(feature = "xpath")]
fn at_xpath(
    source: &Source<'_, '_>,
    path: &str,
    purpose: Purpose,
) -> Result<Vec<String>, Unreadable> {
    use super::xpath::{Document, Prefixes};

    let document =
        source.markup.get_or_init(|| Document::parse(source.text()?, &source.reply.media_type()));
    let prefixes =
        if purpose == Purpose::ToRuleOut { Prefixes::Optional } else { Prefixes::Needed };
    document.as_ref().map_err(Clone::clone)?.select(path, prefixes)
}

// A runbook that needs a feature which is off is refused before it runs.
#[cfg(not(feature = "jsonpath"))]
fn at_jsonpath(
    _: &mut Matcher<'_>,
    _: &Source<'_, '_>,
    _: &Expression,
    _: Span,
) -> Result<Vec<Found>, Missing> {
    Err(Unreadable::Expression("a JSONPath needs the feature `jsonpath`".into()).into())
}

#[cfg(not(feature = "xpath"))]
fn at_xpath(_: &Source<'_, '_>, _: &str, _: Purpose) -> Result<Vec<String>, Unreadable> {
    Err(Unreadable::Expression("an XPath needs the feature `xpath`".into()))
}
