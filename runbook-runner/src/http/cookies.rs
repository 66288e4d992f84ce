//! The cookies of one account, each known by its name, domain and path (RFC 6265).

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use cookie_store::{CookieStore, RawCookie};
use reqwest::Url;

use super::target::is_loopback;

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

/// The store ignores a date that ends in `UTC` or `-0000`, which browsers read. A logout that
/// sends one would leave the session in the jar. Of several `Expires`, the last counts.
fn with_standard_date(set_cookie: &str) -> String {
    let mut header = set_cookie.to_owned();
    for attribute in set_cookie.split(';').skip(1) {
        if let Some((name, value)) = attribute.split_once('=')
            && name.trim().eq_ignore_ascii_case("expires")
            && let Some(date) = date(value)
        {
            header += &date.format("; Expires=%a, %d %b %Y %H:%M:%S GMT").to_string();
        }
    }
    header
}

/// Servers order and join the parts in many ways, so each is known by its look.
fn date(text: &str) -> Option<DateTime<Utc>> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let text = text.to_ascii_lowercase();
    let parts = || text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':');
    let time = parts().find_map(|part| NaiveTime::parse_from_str(part, "%H:%M:%S").ok())?;
    let month = parts().find_map(|part| MONTHS.iter().position(|name| part.starts_with(name)))?;
    let mut numbers = parts().filter_map(|part| part.parse::<u16>().ok());
    let day = numbers.next()?;
    let year = match numbers.next()? {
        year @ 0..70 => year + 2000,
        year @ 70..100 => year + 1900,
        year => year,
    };
    Some(
        NaiveDate::from_ymd_opt(year.into(), month as u32 + 1, day.into())?
            .and_time(time)
            .and_utc(),
    )
}
