//! A request that is ready to be signed.

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use runbook_format::Role;
use runbook_format::request::Redirects;
use serde::Serialize;

use crate::{Error, Result};

/// A request with its names filled in, not yet signed or sent.
#[derive(Clone)]
pub struct Request {
    pub(crate) account: Role,
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Bytes>,
    /// If the reply is an event stream, it is read only this far. With `None`, to its end.
    pub(crate) events_needed: Option<usize>,
    pub(crate) redirects: Redirects,
    /// Whether each status that is expected of it is a 2xx. `None` if none is named.
    #[cfg_attr(not(feature = "openapi"), allow(dead_code))]
    pub(crate) is_meant_to_succeed: Option<bool>,
}

impl Request {
    pub(crate) fn new(account: Role, method: Method, url: Url) -> Self {
        Self {
            account,
            method,
            url,
            headers: HeaderMap::new(),
            body: None,
            events_needed: None,
            redirects: Redirects::Stop,
            is_meant_to_succeed: None,
        }
    }

    /// Whether it may make or change something.
    pub(crate) fn is_write(&self) -> bool {
        !self.method.is_safe()
    }

    /// The method, such as `POST`.
    pub fn method(&self) -> &str {
        self.method.as_str()
    }

    /// The full URL.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// The bytes that will be sent.
    pub fn body(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }

    /// Sets a header, in place of any of that name.
    pub fn set_header(&mut self, name: &str, value: impl ToString) -> Result {
        let parsed: HeaderName =
            name.parse().map_err(|_| format!("\"{name}\" is not a valid header name"))?;
        self.headers.insert(parsed, header_value(name, &value.to_string())?);
        Ok(())
    }

    /// Sets the body.
    pub fn set_body(&mut self, body: impl Into<Vec<u8>>) {
        self.body = Some(body.into().into());
    }

    /// Sets a JSON body, and the content type unless there is one.
    pub fn set_json(&mut self, body: impl Serialize) -> Result {
        self.set_body(serde_json::to_vec(&body)?);
        self.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        Ok(())
    }
}

pub(crate) fn header_value(name: &str, text: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        Error::failed(format!("the `{name}` header would hold a line break or a control character"))
    })
}
