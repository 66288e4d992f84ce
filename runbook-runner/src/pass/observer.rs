//! Who learns of each request that a pass sends.

use std::sync::Arc;

use runbook_core::secrets::Secrets;

use crate::http::find_secrets;
use crate::{Credentials, Request, Response};

/// A request, and what came of it.
pub(crate) struct Exchange {
    /// As it was sent.
    pub(crate) request: Request,
    /// `None` if it went unsigned, or a header of its own took their place.
    pub(crate) credentials: Option<Arc<Credentials>>,
    /// `None` if no whole reply came.
    pub(crate) response: Option<Response>,
}

/// Learns of each request. It cannot change one.
pub(super) trait Observer: Send + Sync {
    /// The request is signed, and about to go out.
    fn sending(&self, _: &Request) {}

    fn exchanged(&self, exchange: &Arc<Exchange>);
}

impl Observer for Secrets {
    fn sending(&self, request: &Request) {
        self.find_in_text(request.url.as_str());
        find_secrets(self, &request.headers, request.body());
    }

    fn exchanged(&self, exchange: &Arc<Exchange>) {
        if let Some(response) = &exchange.response {
            find_secrets(self, response.headers(), response.bytes());
            // A failure may show the body in either reading.
            if let Ok(text) = response.text()
                && !response.bytes().ends_with(text.as_bytes())
            {
                self.find_in_text(text);
            }
        }
    }
}
