//! How an account proves who it is.

use base64::Engine;
use runbook_core::secrets::{SHORT, Secrets, is_secret_name};

use crate::{Error, Request, Response, Result};

/// Whether a request carries its account's credentials.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signature {
    OfAccount,
    /// The request has a header of its own in their place.
    Overridden,
}

/// What is added to each request of an account. It is masked in all output.
#[derive(Clone, Default)]
pub struct Credentials {
    headers: Vec<(String, String)>,
    secrets: Vec<String>,
    /// The arguments that give curl the same from the environment.
    pub(crate) for_curl: Option<String>,
}

impl Credentials {
    /// `Authorization: Bearer <token>`.
    pub fn bearer(token: impl ToString) -> Self {
        let token = token.to_string();
        Self::default().with("authorization", format!("Bearer {token}"), token)
    }

    /// HTTP Basic.
    pub fn basic(user: impl ToString, password: impl ToString) -> Self {
        let password = password.to_string();
        let pair = base64::engine::general_purpose::STANDARD
            .encode(format!("{}:{password}", user.to_string()));
        let mut credentials =
            Self::default().with("authorization", format!("Basic {pair}"), password);
        credentials.secrets.push(pair);
        credentials
    }

    /// A header of your choice, such as an API key.
    pub fn header(name: &str, value: impl ToString) -> Self {
        Self::default().and_header(name, value)
    }

    /// Only the cookies that the account has received, as from a login request.
    pub fn cookies() -> Self {
        Self::default()
    }

    /// One more header.
    #[must_use]
    pub fn and_header(self, name: &str, value: impl ToString) -> Self {
        self.with(name, value.to_string(), value.to_string())
    }

    fn with(mut self, name: &str, value: String, secret: String) -> Self {
        self.headers.push((name.to_owned(), value));
        self.secrets.push(secret);
        self
    }

    pub(super) fn with_curl(self, for_curl: String) -> Self {
        Self { for_curl: Some(for_curl), ..self }
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.0.eq_ignore_ascii_case(name))
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Whether the header `name` says who asks. A further one may only name a tenant.
    pub(crate) fn is_proven_by(&self, name: &str) -> bool {
        match self.headers.first() {
            Some((first, _)) => {
                first.eq_ignore_ascii_case(name) || self.has_header(name) && is_secret_name(name)
            }
            None => false,
        }
    }

    /// The same for credentials with the same headers. `None` if there are only cookies.
    pub(super) fn fingerprint(&self) -> Option<String> {
        (!self.headers.is_empty()).then(|| format!("{:?}", self.headers))
    }

    /// Whether the app gave them in `response`, as it does for a login that worked.
    pub(crate) fn came_in(&self, response: &Response) -> bool {
        let Some(token) = self.secrets.first().and_then(|secret| secret.split(' ').next_back())
        else {
            return false;
        };
        let holds_it = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(token);
        token.len() >= SHORT
            && response.status() < 400
            && (holds_it(response.bytes())
                || response.headers().values().any(|value| holds_it(value.as_bytes())))
    }

    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        for secret in &self.secrets {
            secrets.add(secret);
        }
    }

    /// Takes the headers out that [`Credentials::sign`] adds.
    pub(crate) fn unsign(&self, request: &mut Request) {
        for (name, _) in &self.headers {
            request.headers.remove(name);
        }
    }

    /// A header that the request has already stays, since a step may try a wrong token.
    pub(crate) fn sign(&self, request: &mut Request) -> Result<Signature> {
        let mut signature = Signature::OfAccount;
        for (name, value) in &self.headers {
            if request.headers.contains_key(name) {
                signature = Signature::Overridden;
            } else {
                request.set_header(name, value).map_err(Error::into_blocked)?;
            }
        }
        Ok(signature)
    }
}
