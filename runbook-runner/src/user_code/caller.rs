//! Requests that a function sends.

use runbook_core::diagnostic::Span;
use runbook_core::json::Json;
use runbook_format::{Role, request};
use serde::Serialize;

use super::pass::{Change, LocalFuture, Pass, changed};
use crate::{Error, Request, Response, Result};

impl Pass {
    /// Sends requests as `account`: a role, or anyone else who can sign in.
    pub fn as_role(&self, account: &str) -> Caller<'_> {
        Caller { pass: self, account: Role::new(account) }
    }

    /// Sends requests as the one who sends the step's own.
    pub fn as_caller(&self) -> Caller<'_> {
        Caller { pass: self, account: self.context().caller() }
    }

    /// The step's `http` block, for a `#[step]` to send. Any status is accepted.
    ///
    /// Each time, the functions of the claims above `Expected:` run first.
    pub fn send(&self) -> RequestBuilder<'_> {
        let builder = RequestBuilder::new(self, self.state().step_request());
        RequestBuilder { is_of_step: true, ..builder }.any_status()
    }
}

/// An account of a pass, ready to send.
///
/// A target is a path, in which each `<name>` is filled in and escaped. A body is sent as it is.
#[derive(Clone)]
pub struct Caller<'p> {
    pass: &'p Pass,
    account: Role,
}

impl<'p> Caller<'p> {
    /// A request with any method, and no body yet.
    pub fn request(&self, method: &str, target: impl AsRef<str>) -> RequestBuilder<'p> {
        let line = format!("{method} {}", target.as_ref());
        let request = match request::Request::from_line(&line, Span::default()) {
            Ok(written) => self.pass.state().request(&written, Some(&self.account)),
            Err(problem) => Err(Error::blocked(problem.message)),
        };
        RequestBuilder::new(self.pass, request)
    }

    /// `GET`.
    pub fn get(&self, target: impl AsRef<str>) -> RequestBuilder<'p> {
        self.request("GET", target)
    }

    /// `DELETE`.
    pub fn delete(&self, target: impl AsRef<str>) -> RequestBuilder<'p> {
        self.request("DELETE", target)
    }

    /// `POST` with a JSON body.
    pub fn post(&self, target: impl AsRef<str>, body: impl Serialize) -> RequestBuilder<'p> {
        self.request("POST", target).json(body)
    }

    /// `PUT` with a JSON body.
    pub fn put(&self, target: impl AsRef<str>, body: impl Serialize) -> RequestBuilder<'p> {
        self.request("PUT", target).json(body)
    }

    /// `PATCH` with a JSON body.
    pub fn patch(&self, target: impl AsRef<str>, body: impl Serialize) -> RequestBuilder<'p> {
        self.request("PATCH", target).json(body)
    }
}

/// A request that is sent when it is awaited. A status outside 2xx is an error, unless it is
/// the one asked for.
#[must_use = "a request is sent only when it is awaited"]
pub struct RequestBuilder<'p> {
    pass: &'p Pass,
    request: Result<Request>,
    changes: Vec<Change>,
    /// Whether it comes from [`Pass::send`].
    is_of_step: bool,
    accepted: Accepted,
}

#[derive(Clone, Copy)]
enum Accepted {
    Success,
    Only(u16),
    Any,
}

impl<'p> RequestBuilder<'p> {
    fn new(pass: &'p Pass, request: Result<Request>) -> Self {
        Self { pass, request, changes: Vec::new(), is_of_step: false, accepted: Accepted::Success }
    }

    /// Sets a header.
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        let (name, value) = (name.to_owned(), value.to_string());
        self.change(move |request| request.set_header(&name, value))
    }

    /// Sets a JSON body.
    pub fn json(self, body: impl Serialize) -> Self {
        let body = Json::of(body);
        self.change(move |request| request.set_json(body?))
    }

    /// Sets a body of any other kind.
    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let body: Vec<u8> = body.into();
        let with_body = self.change(move |request| {
            request.set_body(body);
            Ok(())
        });
        with_body.header("content-type", content_type)
    }

    /// Accepts this status, and no other.
    pub fn status(self, status: u16) -> Self {
        Self { accepted: Accepted::Only(status), ..self }
    }

    /// Accepts every status.
    pub fn any_status(self) -> Self {
        Self { accepted: Accepted::Any, ..self }
    }

    fn change(mut self, change: impl FnOnce(&mut Request) -> Result + 'static) -> Self {
        self.changes.push(Box::new(change));
        self
    }
}

impl<'p> IntoFuture for RequestBuilder<'p> {
    type Output = Result<Response>;
    type IntoFuture = LocalFuture<'p, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let request = if self.is_of_step {
                self.pass.prepare_to_send(self.request, self.changes).await?
            } else {
                changed(self.request?, self.changes)?
            };
            let line = format!("{} {} as {}", request.method, request.url.path(), request.account);
            let response = self.pass.send_request(request).await?;
            if self.is_of_step {
                self.pass.by_hand.borrow_mut().last_response = Some(response.clone());
            }
            let expected = match self.accepted {
                Accepted::Success if !response.is_success() => "2xx".to_owned(),
                Accepted::Only(status) if status != response.status() => status.to_string(),
                _ => return Ok(response),
            };
            Err(Error::failed(format!("{line}: expected {expected}, got {}", response.status())))
        })
    }
}
