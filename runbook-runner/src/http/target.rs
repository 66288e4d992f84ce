//! From a request line's target to a URL of the app, and of nothing else.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use runbook_core::text::is_below;
use runbook_format::template::{Piece, Template};

use super::Values;
use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A URL of the config as a client would spell it, so that the two can be compared as text.
pub(crate) fn normalize(url: &str) -> String {
    Url::parse(url).as_ref().map_or(url, Url::as_str).trim_end_matches('/').to_owned()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = |address: std::net::IpAddr| {
        address.to_canonical().is_loopback() || address.is_unspecified()
    };
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_local)
}

/// A user and a password in `url` would be sent in place of the account's, so they count as another.
pub(super) fn has_same_origin(url: &Url, other: &Url) -> bool {
    url.origin() == other.origin() && url.username().is_empty() && url.password().is_none()
}

/// Where the app or a service is. It may have a path.
#[derive(Debug, Clone)]
pub(crate) struct BaseUrl(Url);

impl BaseUrl {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        // The text may hold a password, so no message repeats it.
        let url =
            Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or("the base URL must look like http://127.0.0.1:8080 or https://host/v1")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the base URL holds credentials, which would sign in every role; use `harness.signIn`".into());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("the base URL cannot have a query or a fragment".into());
        }
        Ok(Self(url))
    }

    pub(crate) fn local(port: u16) -> Result<Self, String> {
        Self::parse(&format!("http://127.0.0.1:{port}"))
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }

    /// With no slash at the end.
    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub(super) fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    #[cfg(feature = "openapi")]
    pub(crate) fn is_origin_of(&self, url: &Url) -> bool {
        // As `Url::origin` would say, without its allocations.
        (url.scheme(), url.host_str(), url.port())
            == (self.0.scheme(), self.0.host_str(), self.0.port())
    }

    /// Fills in a target, with each value escaped for its place.
    pub(crate) fn fill(&self, target: &Template, values: &dyn Values) -> Result<Url> {
        if let Some(name) = target.as_name() {
            let link = values.scalar(name)?;
            return match values.source_url(name) {
                Some(source) => self.resolve(name, &link, &source),
                None => self.follow(name, &link),
            };
        }
        let mut filled = String::new();
        for piece in target.pieces() {
            match piece {
                Piece::Text(text) => filled.push_str(text),
                Piece::Name(name) => {
                    let value = values.scalar(name)?;
                    if !filled.contains('?') && matches!(value.as_str(), "" | "." | "..") {
                        return Err(Error::failed(format!(
                            "`<{name}>` is \"{value}\", which would send the request to another path"
                        )));
                    }
                    filled += &percent_encode(&value);
                }
            }
        }
        self.join(&filled)
    }

    /// Appends a path and query, unless reading the URL would change what they say.
    pub(crate) fn join(&self, target: &str) -> Result<Url> {
        parse_unchanged(self.as_str(), target)
    }

    /// A link that the app gave in its reply to `source`, resolved as RFC 3986 says.
    fn resolve(&self, name: &str, link: &str, source: &Url) -> Result<Url> {
        // Else an id or a message would become a path, and get the 404 that a step may expect.
        let is_link = !link.is_empty()
            && !link.contains(|c: char| c.is_whitespace() || c.is_control() || "\\<>".contains(c));
        let mut url = source
            .join(link)
            .ok()
            .filter(|url| is_link && self.is_ours(url))
            .ok_or_else(|| self.foreign(name, link))?;
        url.set_fragment(None);
        Ok(url)
    }

    pub(crate) fn is_ours(&self, url: &Url) -> bool {
        has_same_origin(url, &self.0)
    }

    fn foreign(&self, name: &str, link: &str) -> Error {
        let origin = self.0.origin().ascii_serialization();
        Error::failed(format!("`<{name}>` is \"{link}\", which is not a URL on {origin}"))
    }

    /// A link that the settings or a function gave: a full URL of the app's origin, or a path.
    fn follow(&self, name: &str, link: &str) -> Result<Url> {
        if link.starts_with('/') && !link.starts_with("//") {
            let base = self.0.path().trim_end_matches('/');
            return self.join(if is_below(link, base) { &link[base.len()..] } else { link });
        }
        let origin = self.0.origin().ascii_serialization();
        let after_host = link.splitn(4, '/').nth(3).unwrap_or_default();
        match Url::parse(link).ok().filter(|url| self.is_ours(url)) {
            Some(url) => parse_unchanged(&origin, &format!("/{after_host}")).map(|_| url),
            None => Err(self.foreign(name, link)),
        }
    }
}

fn parse_unchanged(base: &str, target: &str) -> Result<Url> {
    let path = target.split('?').next().unwrap_or_default();
    let is_dots = |segment: &str| {
        segment.starts_with(['.', '%'])
            && matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..")
    };
    let (what, help) = if path.split('/').any(is_dots) {
        ("a `.` or `..` segment", "write the path that it stands for")
    } else if target.contains('#') {
        ("a `#`", "write it as %23")
    } else if path.contains('\\') {
        ("a backslash", "write it as %5C")
    } else if target.contains(char::is_control) {
        ("a tab or a line break", "write it percent-encoded")
    } else {
        return Url::parse(&[base, target].concat()).map_err(Error::blocked);
    };
    Err(Error::blocked(format!("the target {target} has {what}, which cannot be sent as written"))
        .help(help))
}
