//! What one response must be.

use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};
use runbook_core::spelling::suggest;

use super::body_file::BodyFile;
use super::operand::{Count, Other};
use super::predicate::Predicate;
use super::query::Query;
use crate::pattern::{Pattern, PatternKind, is_built_in};
use crate::phrases::statuses::Statuses;

/// Everything that one response must be.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    /// With none, any 2xx.
    pub status: Option<Spanned<Statuses>>,
    /// The `?` that stands in the place of the status. No response passes then.
    pub open_status: Option<Span>,
    /// The `json` block.
    pub body: Option<Pattern>,
    /// The step's common block, where a role's own replaces it. It only captures.
    pub replaced_body: Option<Pattern>,
    /// In the order written.
    pub phrases: Vec<Spanned<Check>>,
    /// For how long the request is sent again while a check fails.
    pub repeat: Option<Duration>,
    /// Whether a function gets the response too, and so may need all of its body.
    pub is_read_by_code: bool,
}

/// A built-in phrase that checks a response.
#[derive(Debug, Clone)]
pub enum Check {
    /// The predicate must hold for each value of the query.
    Value(Query, Predicate),
    /// ``Some item of `tags` starts with `a` ``.
    SomeItem(Query, Predicate),
    /// The same for each item, of which there must be one.
    EveryItem(Query, Predicate),
    /// The same for none.
    NoItem(Query, Predicate),
    /// ``The `sid` cookie is cleared``.
    Cookie(String, CookieState),
    /// `The body has 1024 bytes`.
    BodyBytes(Count),
    /// `The first 2 events are`. The other checks then read these events as the body.
    FirstEvents(usize),
    /// `There is no body`.
    NoBody,
    /// ``The body is the file `_files/a.pdf` ``.
    BodyIsFile(BodyFile),
    /// `The response arrives within 2 seconds`.
    ArrivesWithin(Duration),
}

/// What a phrase says of a cookie, apart from its value.
#[derive(Debug, Clone)]
pub enum CookieState {
    /// It has expired.
    Cleared,
    /// It has this attribute, such as `HttpOnly` or `SameSite=Lax`.
    Has(String),
    /// It is set, without this attribute.
    Lacks(String),
}

impl Check {
    /// What it says of which values, if it is of that kind.
    pub fn subject(&self) -> Option<(&Query, &Predicate)> {
        match self {
            Self::Value(query, predicate)
            | Self::SomeItem(query, predicate)
            | Self::EveryItem(query, predicate)
            | Self::NoItem(query, predicate) => Some((query, predicate)),
            _ => None,
        }
    }

    /// The names that could capture a value.
    pub fn capturable(&self) -> Vec<(&str, Span)> {
        let Self::Value(query, Predicate::Is(pattern)) = self else { return Vec::new() };
        let mut names = pattern.capturable();
        if let (true, PatternKind::Text(text)) = (query.is_in_headers(), &pattern.kind) {
            let parts = text.names().filter(|name| !is_built_in(name));
            names.extend(parts.map(|name| (name, pattern.span)));
        }
        names
    }

    fn refuse_mistakes(&self, span: Span) -> Result<(), Diagnostic> {
        const ATTRIBUTES: [&str; 9] = [
            "Domain",
            "Expires",
            "HttpOnly",
            "Max-Age",
            "Partitioned",
            "Path",
            "Priority",
            "SameSite",
            "Secure",
        ];
        if let Self::Cookie(_, CookieState::Has(written) | CookieState::Lacks(written)) = self {
            let name = written.split('=').next().unwrap_or_default().trim();
            if written.contains(';') || !ATTRIBUTES.iter().any(|it| it.eq_ignore_ascii_case(name)) {
                let message = format!("`{written}` is not one attribute of a cookie");
                return Err(Diagnostic::new(span, message).help(suggest(name, ATTRIBUTES)));
            }
        }
        let Some((query, predicate)) = self.subject() else { return Ok(()) };
        query.check(span).and(predicate.check(span))?;
        let is_about_items = !matches!(self, Self::Value(..));
        if !query.is_json()
            && !matches!(query, Query::ListOf(_))
            && (is_about_items || predicate.needs_json())
        {
            return Err(Diagnostic::new(
                span,
                "this check is for an array or an object, but its subject is text",
            )
            .help("for text, say what it `is`, `contains` or `matches`"));
        }
        let others = match predicate {
            Predicate::DiffersFrom(other) => std::slice::from_ref(other),
            Predicate::IsNoneOf(others) => others,
            _ => &[],
        };
        if matches!(query, Query::Link(_)) && !others.iter().all(Other::may_be_a_link) {
            return Err(Diagnostic::new(
                span,
                "a link is compared as a full URL or an absolute path, so this check could never \
                 fail",
            )
            .help("write its path from the `/` on, or \"does not contain\""));
        }
        match predicate {
            Predicate::Is(pattern) => pattern.refuse_empty_objects(),
            Predicate::Exists(()) | Predicate::DoesNotExist(()) if is_about_items => {
                Err(Diagnostic::new(span, "an item always exists, so this check proves nothing")
                    .help("say that the list `is empty`, or `is not empty`"))
            }
            Predicate::Exists(()) | Predicate::DoesNotExist(()) if query.is_computed() => {
                Err(Diagnostic::new(
                    span,
                    "an XPath function always gives a value, so this check proves nothing",
                )
                .help(
                    "say that the nodes exist, as in \"`//line` exists\", or what the value `is`",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Whether it speaks of a `Set-Cookie` header.
    pub(crate) fn is_about_a_cookie(&self) -> bool {
        matches!(self, Self::Cookie(..)) || matches!(self.subject(), Some((Query::Cookie(..), _)))
    }
}

impl Checks {
    /// The phrases that could never hold or never fail, and those whose feature is off.
    pub(crate) fn mistakes(&self) -> Vec<Diagnostic> {
        let mut mistakes = Vec::new();
        for phrase in &self.phrases {
            mistakes.extend(phrase.value.refuse_mistakes(phrase.span).err());
        }
        if let Some(Spanned { value: count, span }) = self.first_events()
            && !matches!(self.body.as_ref().map(|it| &it.kind), Some(PatternKind::Array(it)) if it.items.len() == count)
        {
            let message =
                format!("this must be followed by a `json` block with an array of length {count}");
            mistakes.push(
                Diagnostic::new(span, message)
                    .help(r#"write each as { "event": "message", "data": … }"#),
            );
        }
        mistakes
    }

    /// Whether only a 2xx passes.
    pub fn expects_success(&self) -> bool {
        self.status.is_none_or(|status| status.value.all(|one| one.is_success()))
    }

    /// How many events of a stream the checks speak of, if they say so.
    pub fn first_events(&self) -> Option<Spanned<usize>> {
        self.phrases.iter().rev().find_map(|phrase| match phrase.value {
            Check::FirstEvents(count) => Some(Spanned::new(count, phrase.span)),
            _ => None,
        })
    }

    /// How many events of a stream are needed. `None` if it has to be read to its end.
    pub fn events_needed(&self) -> Option<usize> {
        let count = self.first_events().map(|count| count.value);
        let is_enough = |phrase: &Spanned<Check>| match &phrase.value {
            Check::Cookie(..) | Check::FirstEvents(_) | Check::ArrivesWithin(_) => true,
            check => check.subject().is_some_and(|(query, _)| {
                query.is_in_headers() || query.is_json() && count.is_some()
            }),
        };
        let has_block = self.body.is_some() || self.replaced_body.is_some();
        let needs_all = !self.phrases.iter().all(is_enough)
            || count.is_none() && (has_block || self.is_read_by_code);
        (!needs_all).then(|| count.unwrap_or(0))
    }

    /// The names that could capture a value, but for those of [`Checks::replaced_body`].
    pub fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names = self.body.as_ref().map(Pattern::capturable).unwrap_or_default();
        for phrase in &self.phrases {
            names.extend(phrase.value.capturable());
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
            if let Some((query, predicate)) = phrase.value.subject() {
                names.extend(query.names());
                names.extend(predicate.names());
            }
        }
        names
    }
}
