//! How an account proves who it is.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use reqwest::header::{COOKIE, SET_COOKIE};
use runbook_core::lock;
use runbook_core::secrets::Secrets;
use tokio::sync::OnceCell;

use super::cookies::Jar;
use super::request::header_value;
use super::{Request, Response};
use crate::{Error, Result};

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

    pub(crate) fn with_curl(self, for_curl: Option<String>) -> Self {
        Self { for_curl, ..self }
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        self.secrets.iter().for_each(|secret| secrets.add(secret));
    }

    /// A header that the request has already stays: a step may try a wrong token. Says whether
    /// there was none such.
    pub(crate) fn sign(&self, request: &mut Request) -> Result<bool> {
        let mut whole = true;
        for (name, value) in &self.headers {
            if request.headers.contains_key(name) {
                whole = false;
            } else {
                request.set_header(name, value).map_err(Error::into_blocked)?;
            }
        }
        Ok(whole)
    }
}

/// One account in one pass.
#[derive(Default)]
pub(crate) struct Account {
    /// A failure is kept too, so that a wrong password is tried once.
    pub(crate) credentials: OnceCell<Result<Credentials>>,
    jar: Mutex<Jar>,
    recognized: AtomicBool,
}

impl Account {
    /// Learns from the reply to a request of an account that has signed in. A redirect says nothing:
    /// it may lead to the page to sign in.
    pub(crate) fn note_status(&self, status: u16) {
        if self.credentials.initialized() && matches!(status, 200..300 | 403) {
            self.recognize();
        }
    }

    pub(crate) fn recognize(&self) {
        self.recognized.store(true, Ordering::Relaxed);
    }

    /// Whether the app has shown that it knows the credentials.
    pub(crate) fn is_recognized(&self) -> bool {
        self.recognized.load(Ordering::Relaxed)
    }

    /// Adds the cookies that the request does not set itself.
    pub(crate) fn add_cookies(&self, request: &mut Request) -> Result {
        let jar = lock(&self.jar);
        let stored = jar.for_url(&request.url);
        if stored.is_empty() {
            return Ok(());
        }
        let written = request
            .headers
            .get_all(COOKIE)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut pairs: Vec<String> = written
            .flat_map(|all| all.split(';').map(|pair| pair.trim().to_owned()).collect::<Vec<_>>())
            .collect();
        let own = pairs.len();
        for (name, value) in stored {
            if !pairs[..own].iter().any(|pair| pair.split('=').next() == Some(name)) {
                pairs.push(format!("{name}={value}"));
            }
        }
        request.headers.insert(COOKIE, header_value("cookie", &pairs.join("; "))?);
        Ok(())
    }

    pub(crate) fn keep_cookies(&self, request: &Request, response: &Response) {
        for value in response.0.headers.get_all(SET_COOKIE) {
            lock(&self.jar).keep(&String::from_utf8_lossy(value.as_bytes()), &request.url);
        }
    }

    pub(crate) fn has_cookie(&self, name: Option<&str>) -> bool {
        lock(&self.jar).all().any(|(own, _)| name.is_none_or(|name| own == name))
    }

    pub(crate) fn cookie(&self, name: &str) -> Option<String> {
        lock(&self.jar).all().find(|(own, _)| *own == name).map(|(_, value)| value.to_owned())
    }
}
