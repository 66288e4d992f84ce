//! What one call of the matcher has found so far, and how it reads names.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::json::{Json, Node};
use runbook_format::template::{Piece, Template};

use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::names::{CustomType, Meaning, Names};
use super::regexes::Regexes;

/// Past this many, mismatches are only counted.
pub const MAX_MISMATCHES: usize = 200;

/// What the matcher found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Verdict {
    /// If not, the reply is about something else, and so are its captures.
    pub status_holds: bool,
    /// The first [`MAX_MISMATCHES`]: of the status, then the block, then the phrases.
    pub mismatches: Vec<Mismatch>,
    /// How many there are, with those past the limit.
    pub mismatch_count: usize,
    /// The value that each name took.
    pub captures: Vec<(String, Json)>,
    /// The bound names that were read, in that order.
    pub names_read: Vec<String>,
    /// The first name that a check needed, and that has no value. That check was not made.
    pub unbound: Option<Spanned<String>>,
}

impl Verdict {
    /// Whether every check was made, and held.
    pub fn passed(&self) -> bool {
        self.mismatch_count == 0 && self.unbound.is_none()
    }
}

/// What becomes of an unknown `<name>` inside a longer text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UnknownNames {
    /// As `<b>` does.
    StayText,
    /// For an absence, which the text `<name>` would satisfy in any reply.
    NeedAValue,
}

pub(super) struct Matcher<'a> {
    names: &'a Names,
    verdict: Verdict,
    /// While it only tries whether something fits, mismatches are counted and not kept.
    is_trying: bool,
    /// Whether a name that is still to capture fits `null`, although it will not take it.
    lets_null_fit: bool,
    /// Whether a name with the value `"7"` fits `7`, and the other way round.
    pub(super) names_are_text: bool,
    /// Whether the strings that are being looked at have no type, as a header has none.
    pub(super) values_are_text: bool,
    /// How often a check has met a repeated key, also while trying.
    pub(super) repeated_keys: usize,
    pub(super) regexes: Regexes,
    /// Where each name stands in the verdict's captures.
    capture_index: HashMap<String, usize>,
    names_read: HashSet<String>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(names: &'a Names) -> Self {
        Self {
            names,
            verdict: Verdict::default(),
            is_trying: false,
            lets_null_fit: false,
            names_are_text: false,
            values_are_text: false,
            repeated_keys: 0,
            regexes: Regexes::default(),
            capture_index: HashMap::new(),
            names_read: HashSet::new(),
        }
    }

    pub(super) fn finish(self, status_holds: bool) -> Verdict {
        Verdict { status_holds, ..self.verdict }
    }

    /// The mismatch is built only if it is kept.
    pub(super) fn report(&mut self, mismatch: impl FnOnce() -> Mismatch) {
        if self.keeps_mismatches() {
            self.verdict.mismatches.push(mismatch());
        }
        self.verdict.mismatch_count += 1;
    }

    /// Whether the next mismatch will be kept, and not only counted.
    pub(super) fn keeps_mismatches(&self) -> bool {
        !self.is_trying && self.verdict.mismatch_count < MAX_MISMATCHES
    }

    /// Runs `work`, in which a name that is still to capture also fits `null`.
    pub(super) fn letting_null_fit<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.lets_null_fit, true);
        let result = work(self);
        self.lets_null_fit = before;
        result
    }

    /// Runs `work` for an absence. An id from a header or a variable is text, and must still be found.
    pub(super) fn comparing_names_as_text<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.names_are_text, true);
        let result = work(self);
        self.names_are_text = before;
        result
    }

    /// Runs `work` on a value that may be text with no type.
    pub(super) fn looking_at<T>(&mut self, value: &Json, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.values_are_text, value.is_untyped());
        let result = work(self);
        self.values_are_text = before;
        result
    }

    pub(super) fn lets_null_fit(&self) -> bool {
        self.lets_null_fit
    }

    /// Whether `check` reports nothing. What it reports is dropped.
    pub(super) fn holds(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let (count, was_trying) = (self.verdict.mismatch_count, self.is_trying);
        self.is_trying = true;
        check(self);
        let holds = self.verdict.mismatch_count == count;
        (self.verdict.mismatch_count, self.is_trying) = (count, was_trying);
        holds
    }

    pub(super) fn custom_type(&self, name: &str) -> Option<CustomType> {
        match self.names.get(name) {
            Some(Meaning::Type(fits)) => Some(*fits),
            _ => None,
        }
    }

    fn captured(&self, name: &str) -> Option<&Json> {
        self.capture_index.get(name).map(|&index| &self.verdict.captures[index].1)
    }

    /// Whether `name` is to capture a value, and has none yet.
    pub(super) fn is_pending(&self, name: &str) -> bool {
        matches!(self.names.get(name), Some(Meaning::Capture)) && self.captured(name).is_none()
    }

    /// Takes neither `null`, nor a value that has a key twice.
    pub(super) fn capture(&mut self, name: &str, value: Node<'_>) {
        if self.is_pending(name) && value.raw() != "null" && value.repeated_key().is_none() {
            self.capture_index.insert(name.to_owned(), self.verdict.captures.len());
            let value =
                if self.values_are_text { value.to_json().untyped() } else { value.to_json() };
            self.verdict.captures.push((name.to_owned(), value));
        }
    }

    /// Keeps what `capture` captures only if it gives `true`.
    pub(super) fn capture_if(&mut self, capture: impl FnOnce(&mut Self) -> bool) -> bool {
        let earlier = self.verdict.captures.len();
        let keeps = capture(self);
        if !keeps {
            for (name, _) in self.verdict.captures.drain(earlier..) {
                self.capture_index.remove(&name);
            }
        }
        keeps
    }

    /// `None` if the name has no value, which the verdict then says.
    pub(super) fn value(&mut self, name: &str, span: Span) -> Option<Json> {
        if let Some(value) = self.captured(name) {
            return Some(value.clone());
        }
        let Some(Meaning::Value(value)) = self.names.get(name) else {
            self.verdict.unbound.get_or_insert_with(|| Spanned::new(name.to_owned(), span));
            return None;
        };
        if self.names_read.insert(name.to_owned()) {
            self.verdict.names_read.push(name.to_owned());
        }
        Some(value.clone())
    }

    /// The text with its names filled in. `None` while one has no value.
    pub(super) fn fill(
        &mut self,
        template: &Template,
        unknown: UnknownNames,
        span: Span,
    ) -> Option<String> {
        let mut text = String::new();
        for piece in template.pieces() {
            match piece {
                Piece::Text(piece) => text += piece,
                Piece::Name(name) if self.is_pending(name) => {
                    self.report_not_captured(name, span);
                    return None;
                }
                Piece::Name(name)
                    if unknown == UnknownNames::StayText && self.names.get(name).is_none() =>
                {
                    text += &format!("<{name}>");
                }
                Piece::Name(name) => text += &self.value(name, span)?.text(),
            }
        }
        Some(text)
    }

    /// The value of a name in a path or a regular expression. One that is not known is text.
    pub(super) fn value_in_expression(&mut self, name: &str, span: Span) -> Option<Json> {
        if self.is_pending(name) {
            self.report_not_captured(name, span);
            return None;
        }
        if self.names.get(name).is_none() {
            return Some(format!("<{name}>").as_str().into());
        }
        self.value(name, span)
    }

    /// The key with its names filled in. A key that is one name must have a value: as text it would
    /// be `<absent>` from any reply.
    pub(super) fn fill_key<'k>(&mut self, key: &'k Template, span: Span) -> Option<Cow<'k, str>> {
        if let Some(text) = key.as_text() {
            return Some(text.into());
        }
        let is_one_name = key.as_name().is_some();
        let unknown = if is_one_name { UnknownNames::NeedAValue } else { UnknownNames::StayText };
        self.fill(key, unknown, span).map(Into::into)
    }

    fn report_not_captured(&mut self, name: &str, span: Span) {
        // A mismatch at the place that should have given the value says more.
        if !self.is_trying && self.verdict.mismatch_count == 0 {
            let kind = MismatchKind::NotCaptured { name: name.to_owned() };
            self.report(|| Mismatch::new(span, ReplyPath::of(ReplyPart::Body), kind));
        }
    }
}
