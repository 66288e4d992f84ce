//! The one way out for the requests of a pass: sign, send, then tell the observers.

use std::sync::Arc;
use std::time::Instant;

use runbook_core::secrets::SHORT;
use runbook_core::text::is_below;

use super::context::PassContext;
use super::observer::{Exchange, Observer};
use crate::auth::{Account, Signature};
use crate::runtime::Log;
use crate::{Credentials, Error, Request, Response, Result};

pub(super) struct Gateway {
    pub(super) context: Arc<PassContext>,
    pub(super) observers: Vec<Arc<dyn Observer>>,
}

impl Gateway {
    /// With no `credentials`, the request gets only the cookies of `account`.
    pub(super) async fn send(
        &self,
        mut request: Request,
        account: &Account,
        credentials: Option<Arc<Credentials>>,
    ) -> Result<Response> {
        let forbidden = self.context.forbidden_url();
        if forbidden.is_some_and(|live| is_below(request.url.as_str(), &live)) {
            return Err(Error::blocked(
                "a mocked runbook may not send requests to `upstream.baseUrl`",
            ));
        }
        let environment = &self.context.environment;
        let cookie = |name: &str, request: &Request| {
            let value = account.cookie_to_send(name, &request.url)?;
            if let Some(value) = value.as_ref().filter(|value| value.len() >= SHORT) {
                environment.secrets.add(value);
            }
            Ok(value)
        };
        let credentials = match credentials {
            Some(credentials)
                if credentials.sign(&mut request, cookie)? == Signature::OfAccount =>
            {
                Some(credentials)
            }
            _ => None,
        };
        account.add_cookies(&mut request)?;
        for observer in &self.observers {
            observer.sending(&request);
        }

        let start = Instant::now();
        let client = environment.services.client_for(&request.url);
        let result = client.unwrap_or(&environment.app.client).send(&request).await;

        if let Ok(response) = &result {
            account.keep_cookies(&request, response);
        }
        let response = result.as_ref().ok().cloned();
        let exchange = Arc::new(Exchange { request, credentials, response });
        for observer in &self.observers {
            observer.exchanged(&exchange);
        }
        result.map_err(|error| self.with_any_panic(error, start))
    }

    /// An in-process app that drops a connection has most likely panicked.
    fn with_any_panic(&self, error: Error, start: Instant) -> Error {
        let own = self.context.app_log.panics_since(start).pop();
        match own.or_else(|| Log::shared().panics_since(start).pop()) {
            Some(panic) => error.help(format!("meanwhile, a task {panic}")),
            None => error,
        }
    }
}
