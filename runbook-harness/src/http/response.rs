use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use runbook_core::json::Node;

use crate::{Error, Json, Result};

/// A reply, read to its end.
#[derive(Clone)]
pub struct Response(pub(crate) Arc<Reply>);

pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) elapsed: Duration,
}

impl Response {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.0.status.as_u16()
    }

    /// A header's value, with `, ` between repeats. An error if there is none.
    pub fn header(&self, name: &str) -> Result<String> {
        let values =
            self.0.headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
        match values.collect::<Result<Vec<_>, _>>() {
            Ok(values) if values.is_empty() => {
                Err(Error::failed(format!("there is no `{name}` header")))
            }
            Ok(values) => Ok(values.join(", ")),
            Err(_) => Err(Error::failed(format!("the `{name}` header is not UTF-8"))),
        }
    }

    /// The body, after any gzip is undone.
    pub fn bytes(&self) -> &[u8] {
        &self.0.body
    }

    /// The body less any byte order mark. An error if it is not UTF-8.
    pub fn text(&self) -> Result<&str> {
        let text = str::from_utf8(self.bytes())
            .map_err(|error| format!("the body is not UTF-8: {error}"))?;
        Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    /// The body as JSON.
    pub fn json(&self) -> Result<Json> {
        self.node().map(Node::to_json)
    }

    /// The value at a JSON Pointer, such as `/data/0/id`. An error if there is none.
    pub fn at(&self, pointer: &str) -> Result<Json> {
        let help =
            if pointer.starts_with('/') { "" } else { "; a JSON Pointer looks like /data/0/id" };
        let found = self.node()?.pointer(pointer).map(Node::to_json);
        found.ok_or_else(|| Error::failed(format!("the body has nothing at {pointer}{help}")))
    }

    /// From sending the request to the last byte of the body.
    pub fn elapsed(&self) -> Duration {
        self.0.elapsed
    }

    pub(crate) fn node(&self) -> Result<Node<'_>> {
        match self.text()? {
            "" => Err(Error::failed("the body is empty, so it is not JSON")),
            text => Node::parse(text)
                .map_err(|error| Error::failed(format!("the body is not JSON: {error}"))),
        }
    }
}

impl std::fmt::Debug for Response {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Response({}, {} bytes)", self.0.status, self.bytes().len())
    }
}
