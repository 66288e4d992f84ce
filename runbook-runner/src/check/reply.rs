//! A reply as plain data.

use std::fmt;
use std::time::Duration;

use runbook_core::json::{self, Node};

/// What the matcher looks at. It may have come from a server, from a file or from a test.
#[derive(Debug, Clone, Default)]
pub struct Reply<'a> {
    /// The status code.
    pub status: u16,
    /// Each name and value, with any repeats.
    pub headers: Vec<(&'a str, &'a [u8])>,
    /// After any content coding is undone.
    pub body: &'a [u8],
    /// From sending the request to the last byte of the body.
    pub elapsed: Duration,
}

/// Why a part of a reply cannot be read as a check needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// There is no header of this name.
    NoHeader(String),
    /// The header of this name is not text.
    HeaderNotUtf8(String),
    /// The body is not text.
    BodyNotUtf8(std::str::Utf8Error),
    /// JSON is needed, and there is no body.
    EmptyBody,
    /// JSON is needed, and the body is something else.
    NotJson(json::Error),
}

impl<'a> Reply<'a> {
    pub(super) fn header_values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let named = self.headers.iter().filter(move |header| header.0.eq_ignore_ascii_case(name));
        named.map(|header| header.1)
    }

    /// A header's value, with `, ` between repeats.
    pub fn header(&self, name: &str) -> Result<String, Unreadable> {
        let values: Result<Vec<_>, _> = self.header_values(name).map(str::from_utf8).collect();
        match values {
            Ok(values) if values.is_empty() => Err(Unreadable::NoHeader(name.to_owned())),
            Ok(values) => Ok(values.join(", ")),
            Err(_) => Err(Unreadable::HeaderNotUtf8(name.to_owned())),
        }
    }

    /// The body, less any byte order mark.
    pub fn text(&self) -> Result<&'a str, Unreadable> {
        let text = str::from_utf8(self.body).map_err(Unreadable::BodyNotUtf8)?;
        Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    /// The body as JSON.
    pub fn json(&self) -> Result<Node<'a>, Unreadable> {
        match self.text()? {
            "" => Err(Unreadable::EmptyBody),
            text => Node::parse(text).map_err(Unreadable::NotJson),
        }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoHeader(name) => write!(f, "there is no `{name}` header"),
            Self::HeaderNotUtf8(name) => write!(f, "the `{name}` header is not UTF-8"),
            Self::BodyNotUtf8(error) => write!(f, "the body is not UTF-8: {error}"),
            Self::EmptyBody => f.write_str("the body is empty, so it is not JSON"),
            Self::NotJson(error) => write!(f, "the body is not JSON: {error}"),
        }
    }
}

impl std::error::Error for Unreadable {}
