//! From the text of a claim to a function's parameter.

use runbook_core::json::Json;

use crate::{Error, Result};

/// What stands at a `{param}`, with its names filled in.
pub(crate) struct Value {
    text: String,
    json: Json,
}

impl Value {
    pub(crate) fn of_name(json: Json) -> Self {
        Self { text: json.text().into_owned(), json }
    }

    /// `as_json` is the same text, with its names filled in as JSON values.
    pub(crate) fn of_text(text: String, as_json: Option<&str>) -> Self {
        let json = Json::parse(as_json.unwrap_or(&text));
        Self { json: json.unwrap_or_else(|_| text.as_str().into()), text }
    }

    pub(super) fn to<'a, T: FromValue<'a>>(&'a self) -> Result<T> {
        T::from_value(&self.text, &self.json)
    }
}

/// A type that a `{param}` of `#[covers]` can have.
#[diagnostic::on_unimplemented(
    message = "a `{{param}}` cannot be read as `{Self}`",
    note = "take `&str`, `String`, a number, `bool` or `Json`, or implement `FromValue`"
)]
pub trait FromValue<'a>: Sized {
    /// `text` is the value less its backticks or quotes. `json` is the value of a `<name>`, else
    /// the text read as JSON, else the text as a string.
    fn from_value(text: &'a str, json: &'a Json) -> Result<Self>;
}

impl<'a> FromValue<'a> for &'a str {
    fn from_value(text: &'a str, _: &'a Json) -> Result<Self> {
        Ok(text)
    }
}

impl<'a> FromValue<'a> for &'a Json {
    fn from_value(_: &'a str, json: &'a Json) -> Result<Self> {
        Ok(json)
    }
}

impl FromValue<'_> for Json {
    fn from_value(_: &str, json: &Json) -> Result<Self> {
        Ok(json.clone())
    }
}

macro_rules! parsed {
    ($($type:ty),*) => {$(
        impl FromValue<'_> for $type {
            fn from_value(text: &str, _: &Json) -> Result<Self> {
                text.parse().map_err(|_| Error::failed(format!("\"{text}\" cannot be read as {}", stringify!($type))))
            }
        }
    )*};
}

parsed!(String, bool, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

/// What a `#[placeholder]` function can take. A value of another kind does not fit it.
#[diagnostic::on_unimplemented(
    message = "a `#[placeholder]` function takes `&str` or `&Json`, not `{Self}`"
)]
pub trait FromReply<'a>: Sized {
    /// `text` is the content of a string.
    fn from_reply(text: Option<&'a str>, json: &'a Json) -> Option<Self>;
}

impl<'a> FromReply<'a> for &'a str {
    fn from_reply(text: Option<&'a str>, _: &'a Json) -> Option<Self> {
        text
    }
}

impl<'a> FromReply<'a> for &'a Json {
    fn from_reply(_: Option<&'a str>, json: &'a Json) -> Option<Self> {
        Some(json)
    }
}
