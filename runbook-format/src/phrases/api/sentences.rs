//! Reads the sentences that check a response.

use runbook_core::json::Node;

use super::check::{Check, CookieState};
use super::operand::{Count, KeyDepth, KeyName, Operand};
use super::predicate::Predicate;
use super::query::{Escapes, Query, named};
use crate::pattern::{ArrayPattern, Pattern, PatternKind, Type};
use crate::phrases::cursor::Cursor;
use crate::ruled_out::RuledOut;
use crate::template::{Template, quote_bare_names};

/// A subject and a predicate: ``The `ETag` header is `"v1"` ``, `` `items` has 2 items``.
pub(super) fn value(cursor: &mut Cursor<'_>) -> Option<Check> {
    let mut query = Query::read(cursor)?;
    let after_subject = cursor.rest;
    let mut predicate = Predicate::read(cursor, &query)?;
    if matches!(&predicate, Predicate::Is(pattern) if pattern.is_absent()) {
        predicate = Predicate::DoesNotExist(());
    }
    match (&query, &predicate) {
        (_, Predicate::DoesNotContain(_)) => {
            cursor.ruled_out = cursor.last_code.map(RuledOut::Value)
        }
        (Query::Path(_), Predicate::DoesNotExist(())) => {
            cursor.ruled_out = cursor.paths[1].map(RuledOut::Key)
        }
        _ => {}
    }
    // "Does not contain" reads through escapes itself, and can tell an escaped tag from a real one.
    let said = &after_subject[..after_subject.len() - cursor.rest.len()];
    if matches!(predicate, Predicate::DoesNotContain(_)) || has_an_escape(said, &query) {
        query.keep_escapes();
    }
    let query = match (query, &predicate) {
        (Query::Body, Predicate::DoesNotExist(())) => return Some(Check::NoBody),
        (Query::Body, Predicate::Exists(())) => {
            return Some(Check::BodyBytes(Count(1..=usize::MAX)));
        }
        (Query::Body, Predicate::IsA(_) | Predicate::IsNotNull(())) => Query::root(),
        (
            Query::Body,
            Predicate::Is(Pattern { kind: PatternKind::Type(Type::Array | Type::Object), .. }),
        ) => Query::root(),
        (query, _) if predicate.needs_json() => as_list(query),
        (query, _) => query,
    };
    Some(Check::Value(query, predicate))
}

/// `%20` for a cookie, and else `&amp;` or `&#39;`.
fn has_an_escape(text: &str, query: &Query) -> bool {
    if let Query::Cookie(..) = query {
        let is_byte =
            |rest: &str| rest.get(..2).is_some_and(|it| u8::from_str_radix(it, 16).is_ok());
        return text.contains('"') || text.split('%').skip(1).any(is_byte);
    }
    text.split('&').skip(1).filter_map(|rest| rest.split_once(';')).any(|(name, _)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '#')
    })
}

/// For a predicate of arrays. No node of XML is one, so there it is about all that are selected.
fn as_list(query: Query) -> Query {
    match query {
        Query::Body => Query::root(),
        Query::XPath(_) => Query::ListOf(Box::new(query)),
        query => query,
    }
}

/// What follows "Some item of". There, "is" matches as a `json` block does.
fn items(cursor: &mut Cursor<'_>) -> Option<(Query, Predicate)> {
    let query = Query::read(cursor)?;
    let item = if query.is_nodes() { query.clone() } else { Query::root() };
    let mut predicate = Predicate::read(cursor, &item)?;
    if let (Predicate::Is(pattern), Some(written)) = (&mut predicate, cursor.last_code)
        && pattern.span == cursor.span_of(written)
        && let Ok(block) = Node::parse(&quote_bare_names(written))
        && block.is_container()
    {
        *pattern = Pattern::from_json(block, pattern.span)?;
    }
    Some((as_list(query), predicate))
}

pub(super) fn some_item(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.any_of(&["some item of", "at least one item of"])?;
    let (query, predicate) = items(cursor)?;
    let Predicate::Is(item) = predicate else { return Some(Check::SomeItem(query, predicate)) };
    if !query.is_json() && !matches!(query, Query::ListOf(_)) {
        return Some(Check::SomeItem(query, Predicate::Is(item)));
    }
    // As an array that is searched, it captures by the rules of a `json` block.
    let span = item.span;
    let array = ArrayPattern { items: vec![item], any_order: true, other_items: true };
    Some(Check::Value(query, Predicate::Is(Pattern { kind: PatternKind::Array(array), span })))
}

pub(super) fn every_item(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.any_of(&["every item of", "each item of"])?;
    items(cursor).map(|(query, predicate)| Check::EveryItem(query, predicate))
}

pub(super) fn no_item(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("no item of")?;
    let (query, predicate) = items(cursor)?;
    if let Predicate::Is(_) | Predicate::Contains(_) = predicate {
        cursor.ruled_out = cursor.last_code.map(RuledOut::Value);
    }
    Some(Check::NoItem(query, predicate))
}

/// ``No item of `data` has a `status` key``.
pub(super) fn no_item_has_key(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("no item of")?;
    let query = as_list(Query::read(cursor)?);
    cursor.any_of(&["has a", "has an"])?;
    let predicate =
        Predicate::HasNoKey(KeyName { depth: KeyDepth::Direct, ..KeyName::read(cursor, &query)? });
    Some(match query {
        Query::Path(path) => Check::Value(Query::Path(path.each_item()), predicate),
        query => Check::EveryItem(query, predicate),
    })
}

/// ``with the header `Retry-After: 5` ``.
pub(super) fn with_header(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("with the header")?;
    let (name, value) = cursor.code()?.split_once(':')?;
    let pattern = Pattern::from_template(Template::new(value.trim()), cursor.span_of(value));
    Some(Check::Value(Query::Header(name.trim().parse().ok()?), Predicate::Is(pattern)))
}

/// ``There is no `Link` header``.
pub(super) fn there_is_no(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("there is no")?;
    let query = if let Some(name) = cursor.attempt(Cursor::header) {
        Query::Header(name)
    } else if let Some(name) = cursor.attempt(|cursor| named(cursor, "cookie")) {
        Query::Cookie(name, Escapes::Kept)
    } else {
        Query::Link(named(cursor, "link")?)
    };
    Some(Check::Value(query, Predicate::DoesNotExist(())))
}

pub(super) fn cookie_attribute(cursor: &mut Cursor<'_>) -> Option<Check> {
    let name = named(cursor, "cookie")?;
    let state = match cursor.any_of(&["does not have", "has no"]) {
        Some(()) => CookieState::Lacks,
        None => cursor.words("has").map(|()| CookieState::Has)?,
    };
    let attribute = cursor.code()?;
    // As in "has `8` characters".
    if attribute.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    cursor.words("attribute");
    Some(Check::Cookie(name, state(attribute.trim().to_owned())))
}

pub(super) fn cookie_is_cleared(cursor: &mut Cursor<'_>) -> Option<Check> {
    let name = named(cursor, "cookie")?;
    cursor.words("is cleared").map(|()| Check::Cookie(name, CookieState::Cleared))
}

pub(super) fn no_body(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.any_of(&["with no body", "there is no body", "the body is empty", "no body"])?;
    Some(Check::NoBody)
}

pub(super) fn body_bytes(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("the body has")?;
    let count = Count::read(cursor, &Query::Body)?;
    cursor.any_of(&["bytes", "byte"]).map(|()| Check::BodyBytes(count))
}

pub(super) fn first_events(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("the first")?;
    if cursor.words("event is").is_some() {
        return Some(Check::FirstEvents(1));
    }
    let count = Count::read(cursor, &Query::Body)?.0;
    cursor.any_of(&["events are", "event is"])?;
    Some(Check::FirstEvents(*count.start()))
        .filter(|_| count.start() == count.end() && *count.start() > 0)
}

pub(super) fn arrives_within(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("the response arrives within")?;
    cursor.duration().map(Check::ArrivesWithin)
}
