//! A request as a mock received it.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use crate::Response;

/// A request as a mock received it.
pub(crate) struct Call {
    pub(crate) method: Method,
    /// Only its path and query mean anything.
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    /// Or why it could not be read.
    pub(crate) body: Result<Bytes, String>,
}

impl Call {
    /// `POST /charges?expand=card`.
    pub(crate) fn line(&self) -> String {
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        format!("{} {}{query}", self.method, self.url.path())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }

    /// The form that the matcher takes. If it `wants_json`, a form is an object of strings.
    pub(crate) fn for_matcher(&self, wants_json: bool) -> Response {
        let body = if wants_json && self.is_form() {
            self.form_as_json().into()
        } else {
            self.body.clone().unwrap_or_default()
        };
        Response::new(StatusCode::OK, self.headers.clone(), body, Duration::ZERO)
    }

    fn is_form(&self) -> bool {
        let content_type = self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_ascii_lowercase();
        content_type.starts_with("application/x-www-form-urlencoded")
    }

    /// A field that is repeated becomes an array.
    fn form_as_json(&self) -> String {
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for (name, value) in form_urlencoded::parse(self.bytes()) {
            fields.entry(name).or_default().push(value);
        }
        let mut object = serde_json::Map::new();
        for (name, mut values) in fields {
            let value = if values.len() == 1 { values.remove(0).into() } else { values.into() };
            object.insert(name.into_owned(), value);
        }
        Value::Object(object).to_string()
    }
}
