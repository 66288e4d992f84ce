//! One account in one pass.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{COOKIE, SET_COOKIE};
use runbook_core::lock;

use super::credentials::{Credentials, is_csrf_cookie};
use crate::http::{CookieJar, header_value};
use crate::{Error, Request, Response, Result};

/// One account in one pass.
#[derive(Default)]
pub(crate) struct Account {
    /// A failure is kept too, so that a wrong password is tried once.
    pub(crate) credentials: tokio::sync::Mutex<Option<Result<Arc<Credentials>>>>,
    /// Whether it has dropped a session, and so needs a login of its own, not a shared one.
    pub(crate) has_signed_out: bool,
    jar: Mutex<CookieJar>,
    has_logged_in: AtomicBool,
    has_sent_a_step: AtomicBool,
}

impl Account {
    pub(crate) fn signed_out() -> Self {
        Self { has_signed_out: true, ..Self::default() }
    }

    /// Whether a sign-in has ended, well or not.
    pub(crate) fn has_tried_to_sign_in(&self) -> bool {
        self.credentials.try_lock().is_ok_and(|credentials| credentials.is_some())
    }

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
            self.keep_cookie(&String::from_utf8_lossy(value.as_bytes()), &request.url);
        }
    }

    pub(crate) fn keep_cookie(&self, set_cookie: &str, from: &Url) {
        lock(&self.jar).keep(set_cookie, from);
    }

    /// The value of `<cookie NAME>` in `send`, or `None` once the app has cleared it. One that was
    /// never set may be a typo, for which every write would be refused and every denial pass.
    pub(crate) fn cookie_to_send(&self, name: &str, url: &Url) -> Result<Option<String>> {
        let jar = lock(&self.jar);
        if !jar.has_ever_had(name) {
            return Err(Error::blocked(format!(
                "`send` reads the cookie `{name}`, which no response has set"
            ))
            .help("check its name, or name a page that sets it in the login's `page`"));
        }
        let cookie = jar.for_url(url).into_iter().chain(jar.all()).find(|cookie| cookie.0 == name);
        Ok(cookie.map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into_owned()))
    }

    /// The names of the cookies that may say who asks.
    pub(crate) fn session_cookies(&self) -> Vec<String> {
        let jar = lock(&self.jar);
        jar.all().map(|cookie| cookie.0.to_owned()).filter(|name| !is_csrf_cookie(name)).collect()
    }

    pub(super) fn has_cookies(&self) -> bool {
        lock(&self.jar).all().next().is_some()
    }

    pub(super) fn cookie(&self, name: &str) -> Option<String> {
        lock(&self.jar).all().find(|cookie| cookie.0 == name).map(|cookie| cookie.1.to_owned())
    }
}
