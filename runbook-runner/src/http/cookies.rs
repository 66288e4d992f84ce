//! The cookies of one account, each known by its name, domain and path (RFC 6265).

use std::cmp::Reverse;
use std::collections::BTreeSet;

use cookie_store::{CookieStore, RawCookie};
use reqwest::Url;

use super::target::is_loopback;
use crate::check::with_standard_date;

#[derive(Default)]
pub(crate) struct CookieJar {
    store: CookieStore,
    /// Also of those that are gone by now.
    names_seen: BTreeSet<String>,
}

impl CookieJar {
    /// As in a browser, a cookie that is malformed, for another site, or `Secure` from an insecure
    /// one is dropped.
    pub(crate) fn keep(&mut self, set_cookie: &str, from: &Url) {
        let Ok(cookie) = RawCookie::parse(with_standard_date(set_cookie)) else { return };
        let from = secure_if_loopback(from);
        if cookie.secure() != Some(true) || from.scheme() == "https" {
            self.names_seen.insert(cookie.name().to_owned());
            let _ = self.store.insert_raw(&cookie, &from);
        }
    }

    /// The names and values to send, those with the longest path first.
    pub(crate) fn for_url(&self, url: &Url) -> Vec<(&str, &str)> {
        if self.names_seen.is_empty() {
            return Vec::new();
        }
        let mut cookies = self.store.matches(&secure_if_loopback(url));
        cookies.sort_by_key(|cookie| Reverse(cookie.path.len()));
        cookies.into_iter().map(|cookie| cookie.name_value()).collect()
    }

    pub(crate) fn has_ever_had(&self, name: &str) -> bool {
        self.names_seen.contains(name)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.store.iter_unexpired().map(|cookie| cookie.name_value())
    }
}

/// The store trusts `localhost`, but not `app.localhost` or `0.0.0.0`.
fn secure_if_loopback(url: &Url) -> Url {
    let mut url = url.clone();
    if is_loopback(&url) {
        let _ = url.set_scheme("https");
    }
    url
}
