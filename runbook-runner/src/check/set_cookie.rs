//! The cookies that one reply sets, read as a browser reads them (RFC 6265).

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use runbook_core::diagnostic::Span;
use runbook_format::phrases::api::CookieState;

use super::matcher::Matcher;
use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::reply::Reply;

/// One `Set-Cookie` header.
pub(super) struct SetCookie {
    pub(super) value: String,
    /// All that follows the value.
    attributes: String,
}

/// The cookies of this name. Of several with one domain and path, the last counts.
pub(super) fn named(reply: &Reply<'_>, name: &str) -> Vec<SetCookie> {
    let mut cookies: Vec<SetCookie> = Vec::new();
    for header in reply.header_values("set-cookie").map(String::from_utf8_lossy) {
        let (pair, attributes) = header.split_once(';').unwrap_or((&header, ""));
        if let Some((_, value)) = pair.split_once('=').filter(|pair| pair.0.trim() == name) {
            let cookie =
                SetCookie { value: value.trim().into(), attributes: attributes.trim().into() };
            cookies.retain(|earlier| {
                ["domain", "path"].iter().any(|it| earlier.get(it) != cookie.get(it))
            });
            cookies.push(cookie);
        }
    }
    cookies
}

impl SetCookie {
    /// The value of the last attribute of this name. A flag has an empty one.
    fn get(&self, name: &str) -> Option<&str> {
        let mut attributes = self.attributes.rsplit(';').map(name_and_value);
        attributes.find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// `attribute` is as in `HttpOnly` or `SameSite=Lax`.
    fn has(&self, attribute: &str) -> bool {
        let (name, wanted) = name_and_value(attribute);
        let Some(value) = self.get(name) else { return false };
        if name.eq_ignore_ascii_case("path") && !wanted.is_empty() {
            return value == wanted;
        }
        wanted.is_empty()
            || value.trim_start_matches('.').eq_ignore_ascii_case(wanted.trim_start_matches('.'))
    }

    /// `Max-Age` wins over `Expires`.
    pub(super) fn is_cleared(&self, now: DateTime<Utc>) -> bool {
        match self.get("max-age").and_then(|seconds| seconds.parse::<i128>().ok()) {
            Some(seconds) => seconds <= 0,
            None => self.get("expires").and_then(date).is_some_and(|expires| expires <= now),
        }
    }
}

fn name_and_value(attribute: &str) -> (&str, &str) {
    let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
    (name.trim(), value.trim())
}

pub(super) fn test(
    matcher: &mut Matcher<'_>,
    reply: &Reply<'_>,
    name: &str,
    state: &CookieState,
    span: Span,
) {
    let mismatch =
        |kind| Mismatch::new(span, ReplyPath::of(ReplyPart::Cookie(name.to_owned())), kind);
    let cookies = named(reply, name);
    if cookies.is_empty() {
        matcher.report(|| mismatch(MismatchKind::NotFound));
    }
    for cookie in cookies {
        let (holds, expected) = match state {
            CookieState::Cleared => (cookie.is_cleared(reply.received), "to have expired".into()),
            CookieState::Has(attribute) => {
                (cookie.has(attribute), format!("to have `{attribute}`"))
            }
            CookieState::Lacks(attribute) => {
                (!cookie.has(attribute), format!("not to have `{attribute}`"))
            }
        };
        if !holds {
            let attributes = cookie.attributes.as_str().into();
            matcher
                .report(|| mismatch(MismatchKind::Statement).expected(expected).actual(attributes));
        }
    }
}

/// The cookie store ignores a date that ends in `UTC` or `-0000`, which browsers read. A logout that
/// sends one would leave the session in the jar. Of several `Expires`, the last counts.
pub(crate) fn with_standard_date(set_cookie: &str) -> String {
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
