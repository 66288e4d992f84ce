//! A reply as plain data.

use std::borrow::Cow;
use std::time::Duration;

use chrono::{DateTime, Utc};
use url::Url;

use super::charset;
use super::unreadable::Unreadable;

/// What the matcher looks at. It may have come from a server, from a file or from a test.
#[derive(Debug, Clone, Default)]
pub struct Reply<'a> {
    /// The status code.
    pub status: u16,
    /// Each name and value, with any repeats.
    pub headers: Vec<(&'a str, &'a [u8])>,
    /// After any content coding is undone.
    pub body: &'a [u8],
    /// Why a content coding could not be undone. The body is then as it came.
    pub still_coded: Option<&'a Unreadable>,
    /// From sending the request to the last byte of the body.
    pub elapsed: Duration,
    /// Of the request. A link is relative to it.
    pub url: Option<&'a Url>,
    /// When it came, by which a cookie may have expired.
    pub received: DateTime<Utc>,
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

    /// The `Content-Type` in small letters, without its parameters.
    pub(super) fn media_type(&self) -> String {
        let header = self.header("content-type").unwrap_or_default();
        header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// The body in the charset that it declares, or else in UTF-8, less any byte order mark.
    pub fn text(&self) -> Result<Cow<'a, str>, Unreadable> {
        match self.still_coded {
            Some(why) => Err(why.clone()),
            None => charset::decode(self.body, &self.header("content-type").unwrap_or_default()),
        }
    }
}
