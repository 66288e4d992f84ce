//! JSON that keeps every number as it was written.
//!
//! `serde_json::Value` rounds large numbers, and the feature that stops it would change the user's
//! own program too. So a [`Json`] is checked text, and a [`Node`] opens it one level at a time.

mod node;
mod number;

use std::borrow::Cow;
use std::fmt;

pub use node::{Node, Shape};
pub use number::Number;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// The deepest nesting of arrays and objects that is read.
pub const MAX_DEPTH: usize = 128;

/// Why a text is not JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// What is wrong, without the place.
    pub message: String,
    /// The byte at which reading stopped.
    pub offset: usize,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at byte {}", self.message, self.offset)
    }
}

impl std::error::Error for Error {}

/// A JSON value.
///
/// It equals another value with the same content, and plain Rust strings, numbers and booleans.
/// `Display` gives a string without its quotes; `Debug` gives JSON.
#[derive(Clone)]
pub struct Json(Box<RawValue>);

impl Json {
    /// Reads JSON text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Node::parse(text).map(Node::to_json)
    }

    /// `null`.
    pub fn null() -> Self {
        Self(Box::default())
    }

    /// The JSON of any serializable value.
    pub fn of(value: impl Serialize) -> Result<Self, Error> {
        let text = serde_json::to_string(&value)
            .map_err(|error| Error { message: error.to_string(), offset: 0 })?;
        Self::parse(&text)
    }

    /// The value as a Rust type.
    pub fn to<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.0.get())
    }

    /// A view to look inside with.
    pub fn node(&self) -> Node<'_> {
        Node(&self.0)
    }

    /// A string's content, or the JSON of any other value.
    pub fn text(&self) -> Cow<'_, str> {
        self.node().text()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self(serde_json::value::to_raw_value(text).expect("every string has a JSON form"))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.node().compact())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.node() == other.node()
    }
}

macro_rules! comparable {
    ($($type:ty),*) => {$(
        impl PartialEq<$type> for Json {
            fn eq(&self, other: &$type) -> bool {
                Json::of(other).is_ok_and(|other| *self == other)
            }
        }
    )*};
}

comparable!(str, &str, String, bool, i32, i64, u32, u64, usize, f64, serde_json::Value);

/// `text` as a JSON string, with its quotes.
pub fn quote(text: &str) -> String {
    Json::from(text).0.get().to_owned()
}

/// The content of a JSON string, given without its quotes.
pub fn unescape(inner: &str) -> Option<Cow<'_, str>> {
    if inner.contains('\\') {
        serde_json::from_str::<String>(&format!("\"{inner}\"")).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

/// Cuts JSON text into strings, with their quotes, and what stands between them.
///
/// The text need not be valid: a string left open runs to the end.
pub fn split_strings(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end = if *bytes.first()? == b'"' {
            let mut at = 1;
            while at < bytes.len() && bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            bytes.len().min(at + 1)
        } else {
            text.find('"').unwrap_or(text.len())
        };
        let (piece, rest) = text.split_at(end);
        text = rest;
        Some(piece)
    })
}
