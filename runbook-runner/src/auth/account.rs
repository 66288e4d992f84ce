//! One account in one pass.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use reqwest::header::{COOKIE, SET_COOKIE};
use runbook_core::lock;
use tokio::sync::OnceCell;

use super::Credentials;
use crate::http::{CookieJar, header_value};
use crate::{Request, Response, Result};

/// One account in one pass.
#[derive(Default)]
pub(crate) struct Account {
    /// A failure is kept too, so that a wrong password is tried once.
    pub(crate) credentials: OnceCell<Result<Arc<Credentials>>>,
    jar: Mutex<CookieJar>,
    is_recognized: AtomicBool,
}

impl Account {
    /// Learns from the status that its own credentials got. A redirect says nothing, since it may
    /// lead to the page to sign in.
    pub(crate) fn note_status(&self, status: u16) {
        if self.credentials.initialized() && matches!(status, 200..300 | 403) {
            self.recognize();
        }
    }

    pub(super) fn recognize(&self) {
        self.is_recognized.store(true, Ordering::Relaxed);
    }

    /// Whether the app has shown that it knows the credentials.
    pub(crate) fn is_recognized(&self) -> bool {
        self.is_recognized.load(Ordering::Relaxed)
    }

    /// Adds the cookies that the request does not set itself.
    pub(crate) fn add_cookies(&self, request: &mut Request) -> Result {
        let jar = lock(&self.jar);
        let stored = jar.for_url(&request.url);
        if stored.is_empty() {
            return Ok(());
        }
        let mut pairs = Vec::new();
        for header in request.headers.get_all(COOKIE) {
            let written = String::from_utf8_lossy(header.as_bytes());
            pairs.extend(written.split(';').map(|pair| pair.trim().to_owned()));
        }
        let written = pairs.len();
        for (name, value) in stored {
            if !pairs[..written].iter().any(|pair| pair.split('=').next() == Some(name)) {
                pairs.push(format!("{name}={value}"));
            }
        }
        request.headers.insert(COOKIE, header_value("cookie", &pairs.join("; "))?);
        Ok(())
    }

    pub(crate) fn keep_cookies(&self, request: &Request, response: &Response) {
        for value in response.headers().get_all(SET_COOKIE) {
            lock(&self.jar).keep(&String::from_utf8_lossy(value.as_bytes()), &request.url);
        }
    }

    pub(super) fn has_cookies(&self) -> bool {
        lock(&self.jar).all().next().is_some()
    }

    pub(super) fn cookie(&self, name: &str) -> Option<String> {
        lock(&self.jar).all().find(|cookie| cookie.0 == name).map(|cookie| cookie.1.to_owned())
    }
}
