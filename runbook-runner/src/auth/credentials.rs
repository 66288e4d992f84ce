//! How an account proves who it is.

use std::time::Instant;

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
    pub(super) headers: Vec<Header>,
    secrets: Vec<String>,
    /// When the account must sign in again.
    pub(super) renew_at: Option<Instant>,
    /// The arguments that give curl the same from the environment.
    pub(crate) for_curl: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) struct Header {
    pub(super) name: String,
    pub(super) parts: Vec<Part>,
}

/// A stretch of a header's value.
#[derive(Debug, Clone)]
pub(super) enum Part {
    /// It says nothing of who asks, as a scheme or a tenant.
    Text(String),
    /// It says who asks.
    Proof(String),
    /// The value that the cookie of this name has when the request is sent.
    Cookie(String),
}

/// Whether a cookie of this name guards against CSRF, and so says nothing of who asks.
pub(super) fn is_csrf_cookie(name: &str) -> bool {
    ["csrf", "xsrf"].iter().any(|word| name.to_lowercase().contains(word))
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
        // A further header may only name a tenant.
        let is_proof = self.headers.is_empty() || is_secret_name(name);
        let part = if is_proof { Part::Proof(value) } else { Part::Text(value) };
        self.headers.push(Header { name: name.to_owned(), parts: vec![part] });
        self.secrets.push(secret);
        self
    }

    pub(super) fn with_curl(self, for_curl: String) -> Self {
        Self { for_curl: Some(for_curl), ..self }
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.name.eq_ignore_ascii_case(name))
    }

    /// Whether the header `name` says who asks.
    pub(crate) fn is_proven_by(&self, name: &str) -> bool {
        let named = self.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
        named.flat_map(|header| &header.parts).any(|part| match part {
            Part::Text(_) => false,
            Part::Proof(_) => true,
            Part::Cookie(name) => !is_csrf_cookie(name),
        })
    }

    /// The same for credentials with the same headers. `None` if cookies are the only proof.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        let mut parts = self.headers.iter().flat_map(|header| &header.parts);
        if !parts.any(|part| matches!(part, Part::Proof(_))) {
            return None;
        }
        let mut text = String::new();
        for Header { name, parts } in &self.headers {
            text += &format!("\n{name}: ");
            text.extend(parts.iter().map(|part| {
                let (Part::Text(text) | Part::Proof(text) | Part::Cookie(text)) = part;
                text.as_str()
            }));
        }
        Some(text)
    }

    pub(crate) fn have_expired(&self) -> bool {
        self.renew_at.is_some_and(|time| Instant::now() >= time)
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
        for header in &self.headers {
            request.headers.remove(&header.name);
        }
    }

    /// A header that the request has already stays, since a step may try a wrong token. One for
    /// which `cookie` gives `None` is left out, as a page's script would do after a logout.
    pub(crate) fn sign(
        &self,
        request: &mut Request,
        cookie: impl Fn(&str, &Request) -> Result<Option<String>>,
    ) -> Result<Signature> {
        let mut signature = Signature::OfAccount;
        'headers: for Header { name, parts } in &self.headers {
            if request.headers.contains_key(name) {
                signature = Signature::Overridden;
                continue;
            }
            let mut value = String::new();
            for part in parts {
                match part {
                    Part::Text(text) | Part::Proof(text) => value += text,
                    Part::Cookie(name) => match cookie(name, request)? {
                        Some(text) => value += &text,
                        None => continue 'headers,
                    },
                }
            }
            request.set_header(name, value).map_err(Error::into_blocked)?;
        }
        Ok(signature)
    }
}
