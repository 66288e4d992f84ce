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
    has_logged_in: AtomicBool,
    has_sent_a_step: AtomicBool,
}

impl Account {
    /// Notes that the app gave it a token or a session, so that it is surely signed in.
    pub(crate) fn note_login(&self) {
        self.has_logged_in.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_logged_in(&self) -> bool {
        self.has_logged_in.load(Ordering::Relaxed)
    }

    /// True the first time that it is asked.
    pub(crate) fn starts_its_first_step(&self) -> bool {
        !self.has_sent_a_step.swap(true, Ordering::Relaxed)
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
