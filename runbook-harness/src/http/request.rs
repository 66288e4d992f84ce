use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use runbook_format::{Role, script};
use serde::Serialize;

use super::{BaseUrl, body};
use crate::run::Names;
use crate::{Error, Result};

/// A request with its names filled in, not yet signed or sent.
#[derive(Clone)]
pub struct Request {
    pub(crate) account: Role,
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Bytes>,
}

impl Request {
    pub(crate) fn new(account: Role, method: Method, url: Url) -> Self {
        Self { account, method, url, headers: HeaderMap::new(), body: None }
    }

    pub(crate) fn fill(
        written: &script::Request,
        account: Role,
        base: &BaseUrl,
        names: &mut Names<'_>,
    ) -> Result<Self> {
        let url = base
            .fill(&written.target.value, names)
            .map_err(|error| error.at(written.target.span))?;
        let mut request = Self::new(account, written.method.clone(), url);
        for (name, value) in &written.headers {
            let filled =
                names.fill(&value.value).and_then(|text| header_value(name.as_str(), &text));
            request.headers.append(name, filled.map_err(|error| error.at(value.span))?);
        }
        if let Some(written) = &written.body {
            let content_type =
                request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
            let filled = body::fill(&written.value, content_type, names)
                .map_err(|error| error.at(written.span))?;
            if let Some(content_type) = filled.content_type {
                request.set_header(CONTENT_TYPE.as_str(), &content_type)?;
            }
            request.set_body(filled.bytes);
        }
        Ok(request)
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
            name.parse().map_err(|_| format!("\"{name}\" is not a header's name"))?;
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

pub(super) fn header_value(name: &str, text: &str) -> Result<HeaderValue> {
    HeaderValue::from_bytes(text.as_bytes()).map_err(|_| {
        Error::failed(format!("the `{name}` header would hold a line break or a control character"))
    })
}
