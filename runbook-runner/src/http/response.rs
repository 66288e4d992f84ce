//! A reply, as a user's function sees it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};
use runbook_core::json::{DeadEnd, Json, Node, Path};

use super::Request;
use super::codings::Decoded;
use crate::check::{Reply, Unreadable, parse_body};
use crate::{Error, Result};

/// A reply, read to its end.
#[derive(Clone)]
pub struct Response(Arc<Parts>);

struct Parts {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    still_coded: Option<Unreadable>,
    /// The text of a body that is not UTF-8, once it has been asked for.
    transcoded: OnceLock<String>,
    elapsed: Duration,
    /// `None` for what came from no request of ours.
    url: Option<Url>,
    received: DateTime<Utc>,
    /// The request that got it, unsigned, where redirects led to that.
    redirected: OnceLock<Box<Request>>,
}

impl Response {
    #[cfg_attr(not(feature = "ui"), allow(dead_code))]
    pub(crate) fn new(
        status: StatusCode,
        headers: HeaderMap,
        body: Bytes,
        elapsed: Duration,
    ) -> Self {
        Self::received(
            status,
            headers,
            Decoded { body: body.into(), still_coded: None },
            elapsed,
            None,
        )
    }

    pub(super) fn received(
        status: StatusCode,
        headers: HeaderMap,
        Decoded { body, still_coded }: Decoded,
        elapsed: Duration,
        url: Option<Url>,
    ) -> Self {
        let (body, transcoded, received) = (body.into(), OnceLock::new(), Utc::now());
        let redirected = OnceLock::new();
        Self(Arc::new(Parts {
            status,
            headers,
            body,
            still_coded,
            transcoded,
            elapsed,
            url,
            received,
            redirected,
        }))
    }

    /// For holding JSON that came in no response against a block.
    pub(crate) fn of_json(body: &str) -> Self {
        Self::new(StatusCode::OK, HeaderMap::new(), body.to_owned().into(), Duration::ZERO)
    }

    /// The status code.
    pub fn status(&self) -> u16 {
        self.0.status.as_u16()
    }

    /// A header's value, with `, ` between repeats. An error if there is none.
    pub fn header(&self, name: &str) -> Result<String> {
        Ok(self.as_reply().header(name)?)
    }

    /// The body, after any content coding such as gzip is undone.
    pub fn bytes(&self) -> &[u8] {
        &self.0.body
    }

    /// The body in the charset that it declares, or else in UTF-8, less any byte order mark. An
    /// error if it cannot be decoded.
    pub fn text(&self) -> Result<&str> {
        if let Some(text) = self.0.transcoded.get() {
            return Ok(text);
        }
        match self.as_reply().text()? {
            Cow::Borrowed(text) => Ok(text),
            Cow::Owned(text) => Ok(self.0.transcoded.get_or_init(|| text)),
        }
    }

    /// The body as JSON.
    pub fn json(&self) -> Result<Json> {
        self.node().map(Node::to_json)
    }

    /// The value at a JSON Pointer, such as `/data/0/id`. An error if there is none, or if the
    /// body has a key of the pointer twice.
    pub fn at(&self, pointer: &str) -> Result<Json> {
        let help =
            if pointer.starts_with('/') { "" } else { "; a JSON Pointer looks like /data/0/id" };
        let body = self.node()?;
        let selection = Path::pointer(pointer).map(|path| path.select(body)).unwrap_or_default();
        if let Some(DeadEnd::RepeatedKey(location)) = selection.dead_end {
            return Err(Error::failed(format!("the body has the key `{location}` twice")));
        }
        let found = selection.found.first().map(|(_, value)| value.to_json());
        found.ok_or_else(|| Error::failed(format!("the body has nothing at {pointer}{help}")))
    }

    /// From sending the request to the last byte of the body.
    pub fn elapsed(&self) -> Duration {
        self.0.elapsed
    }

    /// The last request of the redirects that were followed to this response.
    pub(crate) fn redirected(&self) -> Option<&Request> {
        self.0.redirected.get().map(|request| &**request)
    }

    pub(crate) fn set_redirected(&self, request: Request) {
        self.0.redirected.get_or_init(|| Box::new(request));
    }

    pub(crate) fn status_code(&self) -> StatusCode {
        self.0.status
    }

    pub(crate) fn is_success(&self) -> bool {
        self.0.status.is_success()
    }

    pub(crate) fn headers(&self) -> &HeaderMap {
        &self.0.headers
    }

    pub(crate) fn node(&self) -> Result<Node<'_>> {
        Ok(parse_body(self.text()?)?)
    }

    /// The form that the matcher takes.
    pub(crate) fn as_reply(&self) -> Reply<'_> {
        let headers = self.0.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        Reply {
            status: self.status(),
            headers: headers.collect(),
            body: self.bytes(),
            still_coded: self.0.still_coded.as_ref(),
            elapsed: self.elapsed(),
            url: self.0.url.as_ref(),
            received: self.0.received,
        }
    }
}

impl std::fmt::Debug for Response {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Response({}, {} bytes)", self.0.status, self.bytes().len())
    }
}
