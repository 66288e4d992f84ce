//! A borrowed view of a JSON value.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::error::Error;
use super::number::Number;
use super::strings::{compact, split_strings, unescape};
use crate::diagnostic::Span;

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 128;

/// A value inside checked JSON text. Nothing below it is built until [`Node::shape`] asks.
#[derive(Debug, Clone, Copy)]
pub struct Node<'a>(pub(super) &'a RawValue);

/// One level of a [`Node`].
#[derive(Debug, Clone)]
pub enum Shape<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number of any size.
    Number(Number<'a>),
    /// A string's content.
    String(Cow<'a, str>),
    /// The items.
    Array(Vec<Node<'a>>),
    /// Each key, which is a string, and its value, in the order written and with any repeats.
    Object(Vec<(Node<'a>, Node<'a>)>),
}

impl<'a> Node<'a> {
    /// Checks that `text` is one JSON value, nested at most [`MAX_DEPTH`] deep.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let raw = serde_json::from_str(text).map_err(|error| {
            let message = error.to_string();
            let message = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
            let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
            let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
            Error { message: message.to_owned(), offset }
        })?;
        // A shorter text cannot open and close that many levels.
        if text.len() > 2 * MAX_DEPTH {
            check_depth(text)?;
        }
        Ok(Self(raw))
    }

    /// The value as it was written: a slice of the parsed text.
    pub fn raw(self) -> &'a str {
        self.0.get()
    }

    /// Opens one level.
    pub fn shape(self) -> Shape<'a> {
        // The text was checked when it was parsed, so reading a level of it again cannot fail.
        let raw = self.raw();
        match raw.as_bytes().first() {
            Some(b'"') => Shape::String(self.text()),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(raw).unwrap_or_default();
                Shape::Array(items.into_iter().map(Node).collect())
            }
            Some(b'{') => Shape::Object(
                serde_json::Deserializer::from_str(raw)
                    .deserialize_map(MembersVisitor)
                    .unwrap_or_default(),
            ),
            Some(b't') => Shape::Bool(true),
            Some(b'f') => Shape::Bool(false),
            Some(b'n') | None => Shape::Null,
            Some(_) => Shape::Number(Number(raw)),
        }
    }

    /// The content, if this is a string. One that holds half a surrogate pair keeps its escapes.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let inner = self.raw().strip_prefix('"')?.strip_suffix('"')?;
        Some(unescape(inner).unwrap_or(Cow::Borrowed(inner)))
    }

    /// A string's content, or the JSON of any other value.
    pub fn text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or_else(|| self.compact().into())
    }

    /// The value under an object's key (the last, if repeated) or at an array's index.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        match self.shape() {
            Shape::Object(members) => members.iter().rfind(|(k, _)| k.text() == key).map(|m| m.1),
            Shape::Array(items) => items.get(key.parse::<usize>().ok()?).copied(),
            _ => None,
        }
    }

    /// The JSON on one line.
    pub fn compact(self) -> String {
        compact(self.raw())
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        fn by_key<'a>(members: Vec<(Node<'a>, Node<'a>)>) -> HashMap<Cow<'a, str>, Node<'a>> {
            members.into_iter().map(|(key, value)| (key.text(), value)).collect()
        }
        self.raw() == other.raw()
            || match (self.shape(), other.shape()) {
                (Shape::Number(a), Shape::Number(b)) => a == b,
                (Shape::String(a), Shape::String(b)) => a == b,
                (Shape::Array(a), Shape::Array(b)) => a == b,
                (Shape::Object(a), Shape::Object(b)) => by_key(a) == by_key(b),
                _ => false,
            }
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.shape() {
            Shape::Null | Shape::Bool(_) => self.raw().hash(state),
            Shape::Number(number) => number.hash(state),
            Shape::String(text) => text.hash(state),
            Shape::Array(items) => items.hash(state),
            Shape::Object(members) => {
                let by_key: BTreeMap<_, _> = members.iter().map(|it| (it.0.text(), it.1)).collect();
                by_key.hash(state);
            }
        }
    }
}

fn check_depth(text: &str) -> Result<(), Error> {
    let mut depth = 0_usize;
    for piece in split_strings(text).filter(|piece| !piece.starts_with('"')) {
        for (at, byte) in piece.bytes().enumerate() {
            match byte {
                b'[' | b'{' if depth == MAX_DEPTH => {
                    let message = format!("nested deeper than the limit of {MAX_DEPTH} levels");
                    return Err(Error { message, offset: Span::of(piece, text).start + at });
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
        }
    }
    Ok(())
}

struct MembersVisitor;

impl<'a> Visitor<'a> for MembersVisitor {
    type Value = Vec<(Node<'a>, Node<'a>)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some((key, value)) = map.next_entry()? {
            members.push((Node(key), Node(value)));
        }
        Ok(members)
    }
}
