//! What one response must be.

use std::time::Duration;

use http::HeaderName;
use runbook_core::diagnostic::{Span, Spanned};

use super::body_file::BodyFile;
use super::predicate::Predicate;
use super::query::Query;
use crate::pattern::{Pattern, PatternKind, is_built_in};
use crate::phrases::statuses::Statuses;

/// Everything that one response must be.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    /// With none, any 2xx.
    pub status: Option<Spanned<Statuses>>,
    /// The `json` block.
    pub body: Option<Pattern>,
    /// The step's common block, where a role's own replaces it. It only captures.
    pub replaced_body: Option<Pattern>,
    /// In the order written.
    pub phrases: Vec<Spanned<Check>>,
    /// For how long the request is sent again while a check fails.
    pub repeat: Option<Duration>,
}

/// A built-in phrase that checks a response.
#[derive(Debug, Clone)]
pub enum Check {
    /// The predicate must hold for each value of the query.
    Value(Query, Predicate),
    /// ``There is no `Link` header``.
    NoHeader(HeaderName),
    /// `There is no body`.
    NoBody,
    /// ``The body is the file `_files/a.pdf` ``.
    BodyIsFile(BodyFile),
    /// `The response arrives within 2 seconds`.
    ArrivesWithin(Duration),
}

impl Checks {
    /// The names that could capture a value, but for those of [`Checks::replaced_body`].
    pub fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names = self.body.as_ref().map(Pattern::capturable).unwrap_or_default();
        for phrase in &self.phrases {
            let Check::Value(query, Predicate::Is(pattern)) = &phrase.value else { continue };
            names.extend(pattern.capturable());
            if let (Query::Header(_), PatternKind::Text(text)) = (query, &pattern.kind) {
                let parts = text.names().filter(|name| !is_built_in(name));
                names.extend(parts.map(|name| (name, pattern.span)));
            }
        }
        names
    }

    /// Every name that the checks read or capture.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for block in self.body.iter().chain(&self.replaced_body) {
            names.extend(block.names());
        }
        for phrase in &self.phrases {
            if let Check::Value(_, predicate) = &phrase.value {
                names.extend(predicate.names());
            }
        }
        names
    }
}
