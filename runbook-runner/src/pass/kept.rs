//! As much of an exchange as a failure can show. It is kept until the pass ends.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;

use super::observer::Exchange;
use crate::{Credentials, Request};

/// Far more than is shown, since white space is left out and a long secret becomes `***`.
const KEPT_BYTES: usize = 64 << 10;

/// An [`Exchange`] with only the start of each body. Nothing in it is masked yet.
pub(crate) struct KeptExchange {
    /// As it was sent, but for the end of a long body.
    pub(crate) request: Request,
    pub(crate) sent: KeptBody,
    /// `None` if a header of the request's own took their place.
    pub(crate) credentials: Option<Arc<Credentials>>,
    /// `None` if no whole reply came.
    pub(crate) response: Option<KeptResponse>,
}

pub(crate) struct KeptResponse {
    pub(crate) status: StatusCode,
    pub(crate) elapsed: Duration,
    pub(crate) body: KeptBody,
}

pub(crate) struct KeptBody {
    /// The start of its text. `None` if it cannot be decoded.
    pub(crate) text: Option<String>,
    pub(crate) is_cut: bool,
    pub(crate) bytes_in_all: usize,
}

/// Stands for the account of a request with made-up credentials. No role has a space in its name.
pub(super) const STRANGER: &str = "a stranger";

impl KeptExchange {
    pub(crate) fn is_a_strangers(&self) -> bool {
        self.request.account.as_str() == STRANGER
    }

    pub(super) fn new(exchange: &Exchange) -> Self {
        let mut request = exchange.request.clone();
        let sent = KeptBody::of_bytes(request.body());
        if request.body().len() > KEPT_BYTES {
            request.body = Some(Bytes::copy_from_slice(&request.body()[..KEPT_BYTES]));
        }
        let response = exchange.response.as_ref().map(|response| KeptResponse {
            status: response.status_code(),
            elapsed: response.elapsed(),
            body: KeptBody::new(response.text().ok(), response.bytes().len()),
        });
        Self { request, sent, credentials: exchange.credentials.clone(), response }
    }
}

impl KeptBody {
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self::new(str::from_utf8(bytes).ok(), bytes.len())
    }

    fn new(text: Option<&str>, bytes_in_all: usize) -> Self {
        let Some(text) = text else { return Self { text: None, is_cut: false, bytes_in_all } };
        let mut end = text.len().min(KEPT_BYTES);
        while !text.is_char_boundary(end) {
            end -= 1;
        }
        Self { text: Some(text[..end].to_owned()), is_cut: end < text.len(), bytes_in_all }
    }
}
