//! A difference between a check and a reply, as data, and the words for it.

use std::fmt;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Child, Json, Location, Shape};

use super::unreadable::Unreadable;

/// One difference between a check and a reply.
#[derive(Debug, Clone, PartialEq)]
pub struct Mismatch {
    /// Where the check stands in its runbook.
    pub span: Span,
    /// Where in the reply the difference is.
    pub path: ReplyPath,
    /// What the check asks for, with its names filled in.
    pub expected: Option<String>,
    /// What the reply has there. Text, such as a header's, is a JSON string.
    pub actual: Option<Json>,
    /// How they differ.
    pub kind: MismatchKind,
}

/// How a check and a reply differ.
#[derive(Debug, Clone, PartialEq)]
pub enum MismatchKind {
    /// The value is another, or is of another type.
    WrongValue,
    /// The step says `Expected: ?`.
    Unstated,
    /// A predicate speaks of another type of value, which `expected` names.
    WrongType,
    /// An array has another number of items. `actual` is that number.
    WrongLength,
    /// A predicate does not hold. `expected` is its operand.
    Predicate {
        /// What completes "expected it …", such as `to contain`.
        relation: &'static str,
    },
    /// There is no such key.
    MissingKey,
    /// The reply has the key twice, and clients differ in which of the two they read.
    RepeatedKey,
    /// A dotted path fits a key that holds a dot, and also the keys on each side of that dot.
    TwoReadings,
    /// The reply has a key that the block leaves no room for.
    ExtraKey,
    /// The object has a key that a phrase rules out. `expected` is that key.
    UnwantedKey,
    /// The reply has a header, or a body, that a phrase rules out.
    Unwanted,
    /// No item of the array fits `expected`.
    NoItemFits,
    /// Each item that fits is needed for another of the block's items.
    NoFurtherItemFits,
    /// An item fits, but it stands too early.
    NoItemFitsInOrder,
    /// A `*` of the path met an empty array, or another kind of value.
    NoItems,
    /// The body has no such stretch of text.
    NoStretch,
    /// A JSONPath or an XPath selects nothing, or the reply has no such cookie or link.
    NotFound,
    /// A JSONPath that is to select nothing goes through a key that is nearly one of the reply's.
    /// `expected` is the path's key, and `actual` the reply's.
    MisspeltKey,
    /// A statement does not hold. `expected` completes "expected it …".
    Statement,
    /// Several items fit, and would give the name different values.
    AmbiguousCapture {
        /// The name to capture.
        name: String,
        /// How many items fit.
        items: usize,
    },
    /// The reply has `null` where a name is to capture.
    NullCapture {
        /// The name to capture.
        name: String,
    },
    /// A check reads a name that the reply did not give.
    NotCaptured {
        /// The name to capture.
        name: String,
    },
    /// The reply came later than `expected`.
    TooSlow,
    /// That part of the reply cannot be read.
    Unreadable(Unreadable),
}

/// A place in a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplyPath {
    /// Which part.
    pub part: ReplyPart,
    /// Where in that part, if it is JSON.
    pub location: Location,
}

/// The parts of a reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReplyPart {
    /// The status code.
    Status,
    /// The header of this name.
    Header(String),
    /// The cookie of this name.
    Cookie(String),
    /// The link of this relation.
    Link(String),
    /// What this JSONPath or XPath selects.
    Selected(String),
    /// The values of a path, as one array.
    List,
    /// The body.
    Body,
    /// A stretch of the body between these two texts.
    Between(String, String),
    /// How long it took.
    Milliseconds,
}

impl ReplyPath {
    /// The whole of `part`.
    pub fn of(part: ReplyPart) -> Self {
        Self { part, location: Location::default() }
    }

    pub(super) fn item(&self, index: usize) -> Self {
        Self { part: self.part.clone(), location: self.location.join(Child::Item(index)) }
    }

    pub(super) fn in_body(location: Location) -> Self {
        Self { part: ReplyPart::Body, location }
    }
}

impl Mismatch {
    pub(super) fn new(span: Span, path: ReplyPath, kind: MismatchKind) -> Self {
        Self { span, path, expected: None, actual: None, kind }
    }

    pub(super) fn expected(self, expected: impl ToString) -> Self {
        Self { expected: Some(expected.to_string()), ..self }
    }

    pub(super) fn actual(self, actual: Json) -> Self {
        Self { actual: Some(actual), ..self }
    }

    pub(super) fn actual_number(self, actual: impl ToString) -> Self {
        Self { actual: Json::parse(&actual.to_string()).ok(), ..self }
    }

    /// The difference in one line. Each value goes through `show`, which may mask and shorten it.
    pub fn describe(&self, show: impl Fn(&str) -> String) -> String {
        let path = &self.path;
        let expected = self.expected.as_deref().map(&show).unwrap_or_default();
        let actual = match &self.actual {
            Some(text) if self.kind == MismatchKind::Unwanted => show(&text.text()),
            Some(value) => show(&value.node().compact()),
            None => String::new(),
        };
        match &self.kind {
            MismatchKind::WrongValue | MismatchKind::WrongLength => {
                format!("{path}: expected {expected}, got {actual}")
            }
            MismatchKind::WrongType if self.actual.as_ref().is_some_and(Json::is_untyped) => {
                format!("{path}: expected {expected}, but it is the text {actual}")
            }
            MismatchKind::WrongType => match self.actual.as_ref().and_then(type_of) {
                Some(kind) => format!("{path}: expected {expected}, but it is {kind}: {actual}"),
                None => format!("{path}: expected {expected}, but it is null"),
            },
            MismatchKind::Unstated => format!(
                "{path}: got {actual}, and the step does not say yet what it expects; `runbook accept` fills that in"
            ),
            MismatchKind::RepeatedKey => {
                format!("{path}: the response has this key twice, so clients may read either value")
            }
            MismatchKind::TwoReadings => format!(
                "{path}: the response has this as one key and as nested keys; say which with a \
                 JSONPath, as in `$['a.b']`"
            ),
            MismatchKind::MisspeltKey => format!(
                "{path} exists, and the path misses it only by spelling {actual} as `{expected}`; \
                 correct that or, if it is meant, end the path at `{expected}`"
            ),
            MismatchKind::NotFound => match &path.part {
                ReplyPart::Cookie(name) => format!("this response sets no `{name}` cookie"),
                ReplyPart::Link(name) => format!("the response has no `{name}` link"),
                _ => format!("{path} selects nothing"),
            },
            MismatchKind::Statement => format!("{path}: expected it {expected}, got {actual}"),
            MismatchKind::NullCapture { name } => format!(
                "{path}: `<{name}>` cannot capture null; write `null` to expect it, or `<any>` to allow it"
            ),
            MismatchKind::Predicate { relation } => {
                format!("{path}: expected it {relation} `{expected}`, got {actual}")
            }
            MismatchKind::MissingKey if self.expected.is_none() => {
                format!("{path}: the key is missing")
            }
            MismatchKind::MissingKey => {
                format!("{path}: expected {expected}, but the key is missing")
            }
            MismatchKind::ExtraKey => format!("{path}: expected no such key, got {actual}"),
            MismatchKind::UnwantedKey => {
                format!("{path}: expected no `{expected}` key, got {actual}")
            }
            MismatchKind::Unwanted => match &path.part {
                ReplyPart::Header(name) => format!("expected no `{name}` header, got {actual}"),
                ReplyPart::Body if path.location.0.is_empty() => {
                    format!("expected no body, got {actual}")
                }
                _ => format!("{path}: expected it not to exist, got {actual}"),
            },
            MismatchKind::NoItemFits => format!("{path}: no item matches {expected}"),
            MismatchKind::NoFurtherItemFits => {
                format!("{path}: no further item matches {expected}")
            }
            MismatchKind::NoItemFitsInOrder => {
                format!("{path}: no item in this order matches {expected}")
            }
            MismatchKind::NoItems => format!("{path}: expected an array with items"),
            MismatchKind::NoStretch => format!("{path}: not found in the body"),
            MismatchKind::AmbiguousCapture { name, items } => format!(
                "{items} items fit, with different values for `<{name}>`; add a key that tells them apart"
            ),
            MismatchKind::NotCaptured { name } => {
                format!("the response gives no value for `<{name}>`")
            }
            MismatchKind::TooSlow => {
                format!("expected the response within {expected}, but it took {actual} ms")
            }
            MismatchKind::Unreadable(why) => why.to_string(),
        }
    }
}

/// `None` for `null`.
fn type_of(value: &Json) -> Option<&'static str> {
    match value.node().shape() {
        Shape::Null => None,
        Shape::Bool(_) => Some("a boolean"),
        Shape::Number(_) => Some("a number"),
        Shape::String(_) => Some("a string"),
        Shape::Array(_) => Some("an array"),
        Shape::Object(_) => Some("an object"),
    }
}

impl fmt::Display for ReplyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.part {
            ReplyPart::List if self.location.0.is_empty() => f.write_str("the list"),
            ReplyPart::List => write!(f, "{} of the list", self.location),
            // On its own, this key would read as the HTTP status.
            _ if matches!(&self.location.0[..], [Child::Key(key)] if key == "status") => {
                f.write_str("the body's `status`")
            }
            _ if !self.location.0.is_empty() => write!(f, "{}", self.location),
            ReplyPart::Status => f.write_str("status"),
            ReplyPart::Header(name) => write!(f, "the `{name}` header"),
            ReplyPart::Cookie(name) => write!(f, "the `{name}` cookie"),
            ReplyPart::Link(name) => write!(f, "the `{name}` link"),
            ReplyPart::Selected(path) => write!(f, "`{path}`"),
            ReplyPart::Body => f.write_str("the body"),
            ReplyPart::Between(start, end) => write!(f, "the text between `{start}` and `{end}`"),
            ReplyPart::Milliseconds => f.write_str("the time"),
        }
    }
}
