//! What follows a predicate's words.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{Json, Path};

use super::query::Query;
use crate::expression::{Expression, Language};
use crate::ordered::Ordered;
use crate::pattern::{Pattern, PatternKind, Type};
use crate::phrases::cursor::Cursor;
use crate::ruled_out::RuledOut;
use crate::template::Template;

pub(super) trait Operand: Sized {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self>;

    /// Every `<name>` in it.
    fn names(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Refuses an operand with which the phrase at `span` could never hold, or never fail.
    fn check(&self, _span: Span) -> Result<(), Diagnostic> {
        Ok(())
    }
}

/// For a predicate that needs none.
impl Operand for () {
    fn read(_: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        Some(())
    }
}

impl Operand for Template {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        cursor.code().map(Template::with_escapes)
    }

    fn names(&self) -> Vec<&str> {
        Template::names(self).collect()
    }
}

impl Operand for Pattern {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        if query.is_json() || matches!(query, Query::ListOf(_)) {
            let value = cursor.code().or_else(|| cursor.literal())?;
            return Some(Pattern::from_value(value, cursor.span_of(value)));
        }
        if let Some(value) = cursor.code() {
            return Some(Pattern::from_template(
                Template::with_escapes(value),
                cursor.span_of(value),
            ));
        }
        // Quotes may be part of a text, as of an ETag, and no text is `null`.
        let value = cursor.literal().filter(|value| !value.starts_with(['"', 'n']))?;
        let kind = PatternKind::Literal(Json::parse(value).ok()?);
        Some(Pattern { kind, span: cursor.span_of(value) })
    }

    fn names(&self) -> Vec<&str> {
        Pattern::names(self)
    }
}

/// `` `a`, `b` or `c` ``.
impl<T: Operand> Operand for Vec<T> {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        cursor.mark(&[':']);
        cursor.choices(|cursor| T::read(cursor, query))
    }

    fn names(&self) -> Vec<&str> {
        self.iter().flat_map(T::names).collect()
    }
}

/// `an array`, `a string`.
impl Operand for Type {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        const KINDS: [(&str, Type); 9] = [
            ("an array", Type::Array),
            ("a list", Type::Array),
            ("an object", Type::Object),
            ("a string", Type::String),
            ("a number", Type::Number),
            ("an integer", Type::Integer),
            ("a boolean", Type::Boolean),
            ("a uuid", Type::Uuid),
            ("an ISO 8601 date", Type::Iso8601),
        ];
        KINDS.into_iter().find_map(|(words, kind)| cursor.words(words).map(|()| kind))
    }
}

impl Operand for Expression {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        cursor.code().map(|text| Expression::new(Language::Regex, text))
    }

    fn names(&self) -> Vec<&str> {
        Expression::names(self)
    }

    fn check(&self, span: Span) -> Result<(), Diagnostic> {
        let written = self.to_string();
        // Between slashes, an anchor can never match.
        if written.starts_with("/^") && written.ends_with('/') {
            return Err(Diagnostic::new(span, "these slashes would be part of the pattern")
                .help("leave them out"));
        }
        Expression::check(self, span)
    }
}

/// A value that another must differ from.
#[derive(Debug, Clone)]
pub struct Other {
    /// As JSON or as text.
    pub text: Template,
    /// Whether it is a number in no backticks, so that the text `5.0` is no other than 5.
    pub is_number: bool,
}

impl Other {
    /// Whether it is a whole URL, a path from its root, or starts with a name.
    pub(super) fn may_be_a_link(&self) -> bool {
        let written = self.text.to_string();
        written.starts_with(['/', '<']) || written.contains("://")
    }
}

impl Operand for Other {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        if let Some(value) = cursor.code() {
            cursor.ruled_out = Some(RuledOut::Value(value));
            return Some(Self { text: Template::with_escapes(value), is_number: false });
        }
        let is_number = { *cursor }.number().is_some();
        Some(Self { text: Template::new(cursor.literal()?), is_number })
    }

    fn names(&self) -> Vec<&str> {
        self.text.names().collect()
    }
}

/// A number, a date or a time to compare with.
#[derive(Debug, Clone)]
pub struct Bound(pub Template);

impl Bound {
    /// `None` if it has a name, or is no such value.
    fn value(&self) -> Option<Ordered<'_>> {
        Ordered::parse(self.0.as_text()?.trim().trim_matches('"'))
    }
}

impl Operand for Bound {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        cursor.code().or_else(|| cursor.number()).map(|text| Self(Template::new(text)))
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn check(&self, span: Span) -> Result<(), Diagnostic> {
        if self.0.as_text().is_none() || self.value().is_some() {
            return Ok(());
        }
        Err(Diagnostic::new(span, format!("`{}` is not a number, a date or a time", self.0)).help(
            "write one as `9.5`, `<now>` or an ISO 8601 date; to compare with another value of \
             the response, capture that as a `<name>`",
        ))
    }
}

/// `` `1` and `9` ``.
#[derive(Debug, Clone)]
pub struct Range {
    /// The least.
    pub low: Bound,
    /// The most.
    pub high: Bound,
}

impl Operand for Range {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        let low = Bound::read(cursor, query)?;
        cursor.words("and")?;
        Some(Self { low, high: Bound::read(cursor, query)? })
    }

    fn names(&self) -> Vec<&str> {
        [self.low.names(), self.high.names()].concat()
    }

    fn check(&self, span: Span) -> Result<(), Diagnostic> {
        self.low.check(span).and(self.high.check(span))?;
        match self.low.value().zip(self.high.value()) {
            Some((low, high)) if low.partial_cmp(&high).is_none_or(|order| order.is_gt()) => {
                Err(Diagnostic::new(span, "no value can be between these two bounds")
                    .help("write two numbers or two times, the lower one first"))
            }
            _ => Ok(()),
        }
    }
}

/// ``5 seconds of `<now>` ``.
#[derive(Debug, Clone)]
pub struct Window {
    /// How far it reaches each way.
    pub reach: Duration,
    /// A date or a time.
    pub middle: Bound,
}

impl Operand for Window {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        let reach = cursor.length_of_time()?;
        cursor.words("of")?;
        Some(Self { reach, middle: Bound::read(cursor, query)? })
    }

    fn names(&self) -> Vec<&str> {
        self.middle.names()
    }

    fn check(&self, span: Span) -> Result<(), Diagnostic> {
        if let Some(Ordered::Number(_)) = self.middle.value() {
            return Err(Diagnostic::new(span, "\"within\" is for dates and times")
                .help("for a number, write \"is between `1` and `9`\""));
        }
        self.middle.check(span)
    }
}

/// `` `hash` key``.
#[derive(Debug, Clone)]
pub struct KeyName {
    /// The key, or a dotted path.
    pub name: Template,
    /// Where it is looked for.
    pub depth: KeyDepth,
}

/// How far inside a value a key is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyDepth {
    /// In the object itself: `` `user` has no `hash` key``.
    Direct,
    /// At every depth: ``The body has no `hash` key``.
    Anywhere,
}

impl Operand for KeyName {
    fn read(cursor: &mut Cursor<'_>, query: &Query) -> Option<Self> {
        let key = cursor.key()?;
        cursor.words("key")?;
        cursor.ruled_out = Some(RuledOut::Key(key));
        let is_whole =
            matches!(query, Query::Path(path) if path.is_root()) || matches!(query, Query::Body);
        let depth = if is_whole { KeyDepth::Anywhere } else { KeyDepth::Direct };
        Some(Self { name: Template::new(key), depth })
    }

    fn names(&self) -> Vec<&str> {
        self.name.names().collect()
    }
}

/// `2`, `no`, `at least 2` or `at most 2`, before a unit.
#[derive(Debug, Clone)]
pub struct Count(pub RangeInclusive<usize>);

impl Operand for Count {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        let range = if cursor.words("at least").is_some() {
            amount(cursor)?..=usize::MAX
        } else if cursor.words("at most").is_some() {
            0..=amount(cursor)?
        } else if cursor.words("more than").is_some() {
            amount(cursor)?.checked_add(1)?..=usize::MAX
        } else if cursor.any_of(&["fewer than", "less than"]).is_some() {
            0..=amount(cursor)?.checked_sub(1)?
        } else {
            cursor.words("exactly");
            let amount = amount(cursor)?;
            amount..=amount
        };
        Some(Self(range))
    }
}

fn amount(cursor: &mut Cursor<'_>) -> Option<usize> {
    const WORDS: [&str; 11] =
        ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let word = cursor.code().or_else(|| cursor.word())?;
    WORDS.iter().position(|it| it.eq_ignore_ascii_case(word)).or_else(|| word.parse().ok())
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self.0.start(), *self.0.end()) {
            (least, most) if least == most => write!(f, "{least}"),
            (least, usize::MAX) => write!(f, "at least {least}"),
            (_, most) => write!(f, "at most {most}"),
        }
    }
}

/// ``by `date`, descending``. Both parts may be left out.
#[derive(Debug, Clone)]
pub struct Order {
    /// In each item. The empty path is the item itself.
    pub key: Path,
    /// Which way.
    pub direction: Direction,
}

/// Which way a list is sorted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

impl Operand for Order {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        let key = if cursor.words("by").is_some() { cursor.path()? } else { Path::default() };
        let direction = cursor.attempt(|cursor| {
            cursor.mark(&[',', '(']);
            cursor.words("in");
            let descending = cursor.words("descending").map(|()| Direction::Descending);
            let direction =
                descending.or_else(|| cursor.words("ascending").map(|()| Direction::Ascending));
            cursor.words("order");
            direction
        });
        Some(Self { key, direction: direction.unwrap_or(Direction::Ascending) })
    }
}

/// `` `id` ``, as a key of each item.
impl Operand for Path {
    fn read(cursor: &mut Cursor<'_>, _: &Query) -> Option<Self> {
        cursor.path()
    }
}
