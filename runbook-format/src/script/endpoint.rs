//! A request as prose names it, such as `DELETE /orders/{id}`.

use crate::request::Request;
use crate::template::Template;

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// A method and a path, whose parameters may be in any tool's syntax.
pub(super) struct Endpoint<'t> {
    method: &'t str,
    path: &'t str,
    /// From the method to the end of the path.
    pub(super) written: &'t str,
}

impl<'t> Endpoint<'t> {
    /// The one that `text` starts with. Its method may be in any letter case.
    pub(super) fn at_start(text: &'t str) -> Option<Self> {
        let (method, rest) = text.split_once(' ')?;
        let rest = rest.trim_start();
        if method.is_empty()
            || !method.chars().all(|c| c.is_ascii_alphabetic())
            || !rest.starts_with('/')
        {
            return None;
        }
        // A `<name>` may hold spaces.
        let mut in_name = false;
        let end = rest.find(|c: char| {
            in_name = c == '<' || in_name && c != '>';
            c == '`' || !in_name && (c.is_whitespace() || c == ')')
        });
        let path = rest[..end.unwrap_or(rest.len())].trim_end_matches(['.', ',', ';', ':']);
        Some(Self { method, path, written: &text[..text.len() - rest.len() + path.len()] })
    }

    /// Each one in a paragraph, with or without backticks.
    pub(super) fn all_in(text: &'t str) -> Vec<Self> {
        let mut all = Vec::new();
        for method in METHODS {
            for (at, _) in text.match_indices(method) {
                if !text[..at].ends_with(char::is_alphanumeric) {
                    all.extend(Self::at_start(&text[at..]).filter(|found| found.method == method));
                }
            }
        }
        all
    }

    pub(super) fn only_reads(&self) -> bool {
        matches!(self.method, "GET" | "HEAD" | "OPTIONS")
    }

    /// Whether `request` could be this. Of a target that is one `<link>`, only the method is known.
    pub(super) fn fits(&self, request: &Request) -> bool {
        if !request.method.as_str().eq_ignore_ascii_case(self.method) {
            return false;
        }
        let target = &request.target.value;
        if target.as_name().is_some() {
            return true;
        }
        let (named, sent) =
            (Template::new(self.path).with_names_as("{}"), target.with_names_as("{}"));
        let (named, sent) = (segments(&named), segments(&sent));
        // The base URL may hold the start of the named path, and a document may leave `/api/v1` out.
        let prefixes = named.iter().take_while(|segment| !is_parameter(segment)).count();
        let versions = sent.iter().take_while(|segment| is_api_prefix(segment)).count();
        (0..=prefixes.min(named.len().saturating_sub(1)))
            .any(|skipped| all_fit(&named[skipped..], &sent))
            || (1..=versions).any(|skipped| all_fit(&named, &sent[skipped..]))
    }
}

fn segments(target: &str) -> Vec<&str> {
    let path = target.split(['?', '#']).next().unwrap_or_default();
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

fn is_parameter(segment: &str) -> bool {
    segment.contains(['{', '[', '*', '…']) || segment.starts_with(':') || segment == "..."
}

fn is_api_prefix(segment: &str) -> bool {
    segment == "api"
        || segment
            .strip_prefix('v')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn all_fit(named: &[&str], sent: &[&str]) -> bool {
    let takes_the_rest = named.last().is_some_and(|last| {
        is_parameter(last) && ["*", "+", "...", "…", "path"].iter().any(|mark| last.contains(mark))
    });
    let fits =
        |(named, sent): (&&str, &&str)| named == sent || is_parameter(named) || sent.contains("{}");
    (named.len() == sent.len() || takes_the_rest && named.len() < sent.len())
        && named.iter().zip(sent).all(fits)
}
