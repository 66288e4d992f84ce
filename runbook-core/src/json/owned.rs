//! A JSON value that owns its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::error::Error;
use super::node::Node;

/// A JSON value.
///
/// It equals another value with the same content, and plain Rust strings, numbers and booleans.
/// `Display` gives a string without its quotes; `Debug` gives JSON.
#[derive(Clone)]
pub struct Json {
    raw: Box<RawValue>,
    is_untyped: bool,
}

impl Json {
    /// Reads JSON text.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Node::parse(text).map(Node::to_json)
    }

    /// `null`.
    pub fn null() -> Self {
        Self { raw: Box::default(), is_untyped: false }
    }

    /// The JSON of any serializable value.
    pub fn of(value: impl Serialize) -> Result<Self, Error> {
        let text = serde_json::to_string(&value)
            .map_err(|error| Error { message: error.to_string(), offset: 0 })?;
        Self::parse(&text)
    }

    /// The value as a Rust type.
    pub fn to<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.raw.get())
    }

    /// Marks its strings as text that has no JSON type, such as a header's. To a runbook's checks,
    /// the text `41` is then also the number 41.
    #[doc(hidden)]
    #[must_use]
    pub fn untyped(self) -> Self {
        Self { is_untyped: true, ..self }
    }

    /// Whether it was marked by [`Json::untyped`].
    #[doc(hidden)]
    pub fn is_untyped(&self) -> bool {
        self.is_untyped
    }

    /// A view to look inside with.
    pub fn node(&self) -> Node<'_> {
        Node(&self.raw)
    }

    /// A string's content, or the JSON of any other value.
    pub fn text(&self) -> Cow<'_, str> {
        self.node().text()
    }
}

impl Node<'_> {
    /// A copy that owns its text.
    pub fn to_json(self) -> Json {
        Json { raw: self.0.to_owned(), is_untyped: false }
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let raw = serde_json::value::to_raw_value(text).expect("every string has a JSON form");
        Self { raw, is_untyped: false }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.raw.serialize(serializer)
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
