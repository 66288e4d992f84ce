//! Which calls a sentence means: an upstream, a method, a path and part of a query.

use percent_encoding::percent_decode_str;
use reqwest::Method;
use runbook_format::request::Request;

use super::call::Call;
use crate::Result;
use crate::http::percent_encode;

/// Marks a gap in a target. No value that is filled in has it, as those are percent-encoded.
const GAP: char = '\0';

/// Which calls a sentence means.
#[derive(Clone, PartialEq)]
pub(crate) struct Route {
    upstream: String,
    method: Method,
    segments: Vec<Gapped>,
    /// A call may have further parameters.
    query: Vec<(Gapped, Gapped)>,
}

/// Decoded texts, with a gap for any text between each two.
#[derive(Clone, PartialEq)]
struct Gapped(Vec<String>);

impl Route {
    /// `<any>` is a gap, and so is a name for which `value` gives `None`.
    pub(crate) fn new(
        upstream: &str,
        request: &Request,
        value: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<Self> {
        let target: Result<String> = request.target.value.fill(|name| {
            let value = if name == "any" { None } else { value(name)? };
            Ok(value.map_or(GAP.into(), |value| percent_encode(&value)))
        });
        let target = target.map_err(|error| error.at(request.target.span))?;
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let mut pairs = Vec::new();
        for pair in query.replace('+', " ").split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            pairs.push((Gapped::new(name), Gapped::new(value)));
        }
        Ok(Self {
            upstream: upstream.to_owned(),
            method: request.method.clone(),
            segments: path.split('/').map(Gapped::new).collect(),
            query: pairs,
        })
    }

    pub(crate) fn fits(&self, upstream: &str, call: &Call) -> bool {
        let segments = || call.url.path().split('/');
        let has_pair = |(name, value): &(Gapped, Gapped)| {
            call.url.query_pairs().any(|sent| name.fits(&sent.0) && value.fits(&sent.1))
        };
        self.upstream == upstream
            && self.method == call.method
            && self.segments.len() == segments().count()
            && self.segments.iter().zip(segments()).all(|(wanted, sent)| wanted.fits(&decode(sent)))
            && self.query.iter().all(has_pair)
    }
}

impl Gapped {
    fn new(encoded: &str) -> Self {
        Self(encoded.split(GAP).map(decode).collect())
    }

    /// A gap takes at least one character, so `/customers/<any>` is not `/customers/`.
    fn fits(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0 == [text] };
        let between = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let Some(mut rest) = between else { return false };
        for part in middle {
            let mut characters = rest.chars();
            characters.next();
            let Some((_, after)) = characters.as_str().split_once(part) else { return false };
            rest = after;
        }
        !rest.is_empty()
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
