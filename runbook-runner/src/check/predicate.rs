//! When each predicate holds. It is given one value, and need not know where that came from.

use std::cmp::Ordering;

use runbook_core::diagnostic::Span;
use runbook_core::escapes::decode_json_escapes;
use runbook_core::json::{Node, Path, Shape};
use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::phrases::api::{ItemCount, KeyName, Predicate};
use runbook_format::template::Template;

use super::matcher::{Matcher, UnknownNames};
use super::mismatch::{Mismatch, MismatchKind};
use super::pattern;
use super::query::Found;

/// Reports how `found` falls short of `predicate`, which stands at `span`.
pub(super) fn test(matcher: &mut Matcher<'_>, predicate: &Predicate, found: &Found, span: Span) {
    use UnknownNames::{NeedAValue, StayText};
    let mut test = Test { matcher, found, span };
    match predicate {
        Predicate::Is(pattern) => test.is(pattern),
        Predicate::Contains(text) => test.relation("to contain", text, StayText, contains),
        Predicate::DoesNotContain(text) => test.relation("not to contain", text, NeedAValue, lacks),
        Predicate::StartsWith(text) => test.relation("to start with", text, StayText, starts_with),
        Predicate::DiffersFrom(text) => test.relation("to differ from", text, NeedAValue, differs),
        Predicate::GreaterThan(number) => {
            test.relation("to be greater than", number, NeedAValue, |found, other| {
                order(found, other) == Some(Ordering::Greater)
            });
        }
        Predicate::LessThan(number) => {
            test.relation("to be less than", number, NeedAValue, |found, other| {
                order(found, other) == Some(Ordering::Less)
            });
        }
        Predicate::HasNoKey(KeyName(key)) => test.has_no_key(key),
        Predicate::HasItems(ItemCount(count)) => test.has_items(*count),
    }
}

/// One predicate on one value.
struct Test<'t, 'a> {
    matcher: &'t mut Matcher<'a>,
    found: &'t Found,
    span: Span,
}

impl Test<'_, '_> {
    fn report(&mut self, kind: MismatchKind, complete: impl FnOnce(Mismatch) -> Mismatch) {
        self.matcher.report(|| complete(Mismatch::new(self.span, self.found.path.clone(), kind)));
    }

    fn wrong_type(&mut self, expected: &str) {
        let value = &self.found.value;
        self.report(MismatchKind::WrongValue, |it| it.expected(expected).actual(value.clone()));
    }

    /// For a predicate that holds the value against one text.
    fn relation(
        &mut self,
        relation: &'static str,
        operand: &Template,
        unknown: UnknownNames,
        holds: fn(&Found, &str) -> bool,
    ) {
        let unknown = if operand.as_name().is_some() { UnknownNames::NeedAValue } else { unknown };
        let Some(operand) = self.matcher.fill(operand, unknown, self.span) else { return };
        if !holds(self.found, &operand) {
            let (kind, value) = (MismatchKind::Predicate { relation }, &self.found.value);
            self.report(kind, |it| it.expected(operand).actual(value.clone()));
        }
    }

    fn is(&mut self, wanted: &Pattern) {
        if !(self.found.is_text && self.text_stands_for(wanted)) {
            pattern::compare(self.matcher, wanted, self.found.value.node(), &self.found.path);
        }
    }

    /// Whether a text, such as a header's, spells the number or the boolean that is wanted.
    fn text_stands_for(&mut self, wanted: &Pattern) -> bool {
        let (matcher, text) = (&mut *self.matcher, self.found.value.text());
        match &wanted.kind {
            // Compared as text: `1.0` is not the text of 1, nor is `"a"` that of a.
            PatternKind::Name(name) => {
                matcher.custom_type(name).is_none()
                    && !matcher.is_pending(name)
                    && matcher.value(name, self.span).is_some_and(|bound| bound.text() == text)
            }
            PatternKind::Type(Type::Integer | Type::Number | Type::Boolean) => {
                Node::parse(&text).is_ok_and(|value| pattern::fits(matcher, wanted, value))
            }
            _ => false,
        }
    }

    fn has_no_key(&mut self, key: &Template) {
        let Some(key) = self.matcher.fill(key, UnknownNames::NeedAValue, self.span) else { return };
        let object = self.found.value.node();
        if !object.raw().starts_with('{') {
            return self.wrong_type("an object");
        }
        // A key with a dot may be meant as a path. As a key, it would be missing from any reply.
        if let Some(value) = object.get(&key).or_else(|| Path::dotted(&key).search(object)) {
            self.report(MismatchKind::UnwantedKey, |it| it.expected(&key).actual(value.to_json()));
        }
    }

    fn has_items(&mut self, count: usize) {
        let Shape::Array(items) = self.found.value.node().shape() else {
            return self.wrong_type("an array");
        };
        if items.len() != count {
            self.report(MismatchKind::WrongLength, |it| {
                it.expected(format!("a length of {count}")).actual_number(items.len())
            });
        }
    }
}

/// Whether the value is `other`, as text or as JSON.
fn equals(value: Node<'_>, other: &str) -> bool {
    value.text() == other || Node::parse(other).is_ok_and(|other| value == other)
}

fn differs(found: &Found, other: &str) -> bool {
    !equals(found.value.node(), other)
}

fn contains(found: &Found, part: &str) -> bool {
    match found.value.node().shape() {
        Shape::String(text) => !part.is_empty() && text.contains(part),
        Shape::Array(items) => items.into_iter().any(|item| equals(item, part)),
        _ => false,
    }
}

/// Stricter than the opposite of [`contains`]: it also looks through escapes and inside items.
fn lacks(found: &Found, part: &str) -> bool {
    let holds_it = |item: Node<'_>| {
        equals(item, part) || item.raw().starts_with(['{', '[']) && mentions(item.raw(), part)
    };
    match found.value.node().shape() {
        Shape::String(text) => !mentions(&text, part),
        Shape::Array(items) => !items.into_iter().any(holds_it),
        _ => false,
    }
}

/// Also where JSON has escaped it: Python writes `é` as `\u00e9`, and PHP writes `/` as `\/`.
fn mentions(text: &str, part: &str) -> bool {
    text.contains(part) || text.contains('\\') && decode_json_escapes(text).contains(part)
}

fn starts_with(found: &Found, start: &str) -> bool {
    !start.is_empty() && found.value.node().as_str().is_some_and(|text| text.starts_with(start))
}

/// `None` unless both are numbers.
fn order(found: &Found, other: &str) -> Option<Ordering> {
    let text = found.value.text();
    let value = if found.is_text { Node::parse(&text).ok()? } else { found.value.node() };
    match (value.shape(), Node::parse(other).ok()?.shape()) {
        (Shape::Number(value), Shape::Number(other)) => value.partial_cmp(&other),
        _ => None,
    }
}
