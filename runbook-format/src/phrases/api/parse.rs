//! Reads the phrases of an api step.

use std::time::Duration;

use runbook_core::json::{Path, Segment};

use super::body_file::body_is_file;
use super::check::Check;
use super::predicate::{KeyDepth, KeyName, Predicate};
use super::query::Query;
use crate::pattern::{Modifier, Pattern};
use crate::phrases::common::{LeadIn, ReadBackPhrase};
use crate::phrases::cursor::Cursor;
use crate::ruled_out::RuledOut;
use crate::template::Template;

/// A built-in phrase of an api step.
pub(crate) enum ApiPhrase {
    Check(Check),
    Modifier(Modifier),
    Repeat(Duration),
    ReadBack(ReadBackPhrase),
    LeadIn(LeadIn),
}

type Parser = fn(&mut Cursor<'_>) -> Option<ApiPhrase>;

/// The first that fits wins.
const PARSERS: [Parser; 14] = [
    |cursor| body_is_file(cursor).map(Check::BodyIsFile).map(ApiPhrase::Check),
    |cursor| value_check(cursor).map(ApiPhrase::Check),
    |cursor| list_check(cursor).map(ApiPhrase::Check),
    |cursor| with_header(cursor).map(ApiPhrase::Check),
    |cursor| no_header(cursor).map(ApiPhrase::Check),
    |cursor| no_item_has_key(cursor).map(ApiPhrase::Check),
    |cursor| no_body(cursor).map(ApiPhrase::Check),
    |cursor| arrives_within(cursor).map(ApiPhrase::Check),
    |cursor| any_order(cursor).map(ApiPhrase::Modifier),
    |cursor| other_items(cursor).map(ApiPhrase::Modifier),
    |cursor| no_other_keys(cursor).map(ApiPhrase::Modifier),
    |cursor| repeat(cursor).map(ApiPhrase::Repeat),
    |cursor| ReadBackPhrase::read(cursor).map(ApiPhrase::ReadBack),
    |cursor| LeadIn::read(cursor).map(ApiPhrase::LeadIn),
];

impl ApiPhrase {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        PARSERS.iter().find_map(|parser| cursor.attempt(parser))
    }
}

/// ``The `ETag` header is `"v1"` ``, ``The body contains `pong` ``, `` `items` has 2 items``.
fn value_check(cursor: &mut Cursor<'_>) -> Option<Check> {
    let query = Query::read(cursor)?;
    let predicate = Predicate::read(cursor, &query)?;
    let is_absent = matches!(&predicate, Predicate::Is(pattern) if pattern.is_absent());
    cursor.ruled_out = match &predicate {
        Predicate::DoesNotContain(_) | Predicate::DiffersFrom(_) => {
            cursor.last_code.map(RuledOut::Value)
        }
        Predicate::HasNoKey(_) => cursor.last_code.map(RuledOut::Key),
        _ if is_absent => cursor.paths[1].map(RuledOut::Key),
        _ => None,
    };
    match query {
        Query::Header(name) if is_absent => Some(Check::NoHeader(name)),
        Query::Path(mut path) if is_absent => {
            let Segment::Key(key) = path.0.pop()? else { return None };
            Some(has_no_key(path, &key))
        }
        Query::Body if predicate.needs_json() => {
            Some(Check::Value(Query::Path(Path::default()), predicate))
        }
        _ if predicate.needs_json() && !query.is_json() => None,
        _ => Some(Check::Value(query, predicate)),
    }
}

/// `The list has 2 items`.
fn list_check(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("the list")?;
    let query = Query::Path(Path::default());
    let predicate = Predicate::read(cursor, &query).filter(Predicate::needs_json)?;
    Some(Check::Value(query, predicate))
}

fn has_no_key(path: Path, key: &str) -> Check {
    let key = KeyName { name: Template::new(key), depth: KeyDepth::Direct };
    Check::Value(Query::Path(path), Predicate::HasNoKey(key))
}

/// ``with the header `Retry-After: 5` ``.
fn with_header(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("with the header")?;
    let (name, value) = cursor.code()?.split_once(':')?;
    let pattern = Pattern::from_template(Template::new(value.trim()), cursor.span_of(value));
    Some(Check::Value(Query::Header(name.trim().parse().ok()?), Predicate::Is(pattern)))
}

/// ``There is no `Link` header``.
fn no_header(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("there is no")?;
    cursor.header().map(Check::NoHeader)
}

/// ``No item of `data` has a `status` key``.
fn no_item_has_key(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("no item of")?;
    let mut path =
        if cursor.words("the body").is_some() { Path::default() } else { cursor.path()? };
    path.0.push(Segment::EachItem);
    cursor.any_of(&["has a", "has an"])?;
    let key = cursor.key()?;
    cursor.words("key")?;
    cursor.ruled_out = Some(RuledOut::Key(key));
    Some(has_no_key(path, key))
}

fn no_body(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.any_of(&["with no body", "there is no body", "the body is empty", "no body"])?;
    Some(Check::NoBody)
}

fn arrives_within(cursor: &mut Cursor<'_>) -> Option<Check> {
    cursor.words("the response arrives within")?;
    cursor.duration().map(Check::ArrivesWithin)
}

/// ``The order of `data` does not matter``.
fn any_order(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    cursor.words("the order")?;
    let path = if cursor.words("of").is_some() { Some(cursor.path()?) } else { None };
    cursor.any_of(&["does not matter", "doesn't matter", "doesn’t matter"])?;
    Some(Modifier::AnyOrder(path))
}

/// `` `data` may hold other items``.
fn other_items(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    let is_whole_body = cursor.any_of(&["the list", "the body"]).is_some();
    let mut path = None;
    if !is_whole_body {
        cursor.words("the");
        path = Some(cursor.path()?);
    }
    cursor.words("may hold other items")?;
    Some(Modifier::OtherItems(path))
}

/// `The body has no other keys`, `The body has exactly these two keys`.
fn no_other_keys(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    const FROM_TWO: [&str; 9] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    cursor.words("the body has")?;
    let mut count = None;
    if cursor.words("no other").is_none() {
        cursor.words("exactly these")?;
        count = FROM_TWO.iter().position(|word| cursor.words(word).is_some());
    }
    cursor.words("keys")?;
    Some(Modifier::NoOtherKeys(count.map(|index| index + 2)))
}

fn repeat(cursor: &mut Cursor<'_>) -> Option<Duration> {
    cursor.words("repeat the request for up to")?;
    cursor.duration()
}
