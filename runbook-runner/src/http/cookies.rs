//! The cookies of one account, kept by the rules of RFC 6265.
//!
//! An account talks to one host, so a cookie needs no domain once it is accepted. The crates that
//! do this for any host need `time`, which is a thirteenth of the harness's build.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use reqwest::Url;

use super::target::is_loopback;

/// Oldest first.
#[derive(Default)]
pub(crate) struct CookieJar(Vec<Cookie>);

struct Cookie {
    name: String,
    value: String,
    path: String,
    expires: Option<DateTime<Utc>>,
}

impl CookieJar {
    /// As in a browser, a cookie that is malformed or for another site is dropped.
    pub(crate) fn keep(&mut self, set_cookie: &str, from: &Url) {
        let Some(cookie) = Cookie::parse(set_cookie, from) else { return };
        match self.0.iter_mut().find(|old| old.name == cookie.name && old.path == cookie.path) {
            Some(old) => *old = cookie,
            None => self.0.push(cookie),
        }
    }

    /// The names and values to send, those with the longest path first.
    pub(crate) fn for_url(&self, url: &Url) -> Vec<(&str, &str)> {
        let mut cookies: Vec<_> = self.live().filter(|cookie| cookie.covers(url.path())).collect();
        cookies.sort_by_key(|cookie| std::cmp::Reverse(cookie.path.len()));
        cookies.into_iter().map(|cookie| (&*cookie.name, &*cookie.value)).collect()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.live().map(|cookie| (&*cookie.name, &*cookie.value))
    }

    fn live(&self) -> impl Iterator<Item = &Cookie> {
        self.0.iter().filter(|cookie| cookie.expires.is_none_or(|end| end > Utc::now()))
    }
}

impl Cookie {
    fn parse(header: &str, from: &Url) -> Option<Self> {
        let (pair, attributes) = header.split_once(';').unwrap_or((header, ""));
        let (name, value) = pair.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
        let all = |wanted: &'static str| {
            let pairs = attributes.rsplit(';').map(|one| one.split_once('=').unwrap_or((one, "")));
            pairs
                .filter(move |(key, _)| key.trim().eq_ignore_ascii_case(wanted))
                .map(|(_, value)| value.trim())
        };
        let is_secure = from.scheme() == "https" || is_loopback(from);
        let domain = all("domain").find(|domain| !domain.is_empty());
        if all("secure").next().is_some() && !is_secure
            || domain.is_some_and(|domain| !is_within(from, domain))
        {
            return None;
        }
        let folder = from.path().rsplit_once('/').map(|(folder, _)| folder);
        let path = all("path").next().filter(|path| path.starts_with('/'));
        Some(Self {
            name: name.trim().to_owned(),
            value: value.trim().to_owned(),
            path: path.or(folder.filter(|folder| !folder.is_empty())).unwrap_or("/").to_owned(),
            expires: all("max-age").find_map(after).or_else(|| all("expires").find_map(date)),
        })
    }

    fn covers(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| {
            rest.is_empty() || rest.starts_with('/') || self.path.ends_with('/')
        })
    }
}

fn is_within(url: &Url, domain: &str) -> bool {
    let domain = domain.trim_start_matches('.').to_ascii_lowercase();
    url.host_str() == Some(&domain)
        || url.domain().is_some_and(|host| host.ends_with(&format!(".{domain}")))
}

fn after(seconds: &str) -> Option<DateTime<Utc>> {
    let seconds = seconds.parse::<i128>().ok()?.clamp(0, u32::MAX.into());
    Some(Utc::now() + TimeDelta::seconds(seconds.try_into().ok()?))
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
