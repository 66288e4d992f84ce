//! When each predicate holds. It is given one value, and need not know where that came from.

use std::cmp::Ordering;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Node, Shape};
use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::phrases::api::{ItemCount, KeyDepth, KeyName, Predicate};
use runbook_format::template::Template;

use super::absence::{self, Unwanted, equals};
use super::matcher::{Matcher, UnknownNames};
use super::mismatch::{Mismatch, MismatchKind, ReplyPart};
use super::pattern;
use super::query::Found;

/// Reports how `found` falls short of `predicate`, which stands at `span`.
pub(super) fn test(matcher: &mut Matcher<'_>, predicate: &Predicate, found: &Found, span: Span) {
    use UnknownNames::{NeedAValue, StayText};
    let mut test = Test { matcher, found, span };
    if let Some(needed) = missing_type(predicate, found) {
        return test.wrong_type(needed);
    }
    match predicate {
        Predicate::Is(pattern) => test.is(pattern),
        Predicate::Contains(text) => test.relation("to contain", text, StayText, contains),
        Predicate::DoesNotContain(text) => test.does_not_contain(text),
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
        Predicate::HasNoKey(key) => test.has_no_key(key),
        Predicate::HasItems(ItemCount(count)) => test.has_items(*count),
    }
}

/// The type that `predicate` speaks of, if `found` has another.
fn missing_type(predicate: &Predicate, found: &Found) -> Option<&'static str> {
    let starts_with = |marks: &[char]| found.value.node().raw().starts_with(marks);
    let (needed, has_it) = match predicate {
        Predicate::Is(_) | Predicate::HasItems(_) => return None,
        Predicate::DiffersFrom(_) => ("a value", !starts_with(&['n'])),
        Predicate::Contains(_) | Predicate::DoesNotContain(_) => {
            ("a string or an array", starts_with(&['"', '[']))
        }
        Predicate::StartsWith(_) => ("a string", starts_with(&['"'])),
        Predicate::GreaterThan(_) | Predicate::LessThan(_) => {
            ("a number", order(found, "0").is_some())
        }
        Predicate::HasNoKey(key) => match key.depth {
            KeyDepth::Direct => ("an object", starts_with(&['{'])),
            KeyDepth::Anywhere => ("an object or an array", starts_with(&['{', '['])),
        },
    };
    (!has_it).then_some(needed)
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
        self.report(MismatchKind::WrongType, |it| it.expected(expected).actual(value.clone()));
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
        // To be compared with an object or an array, the value is read as a whole.
        let (value, path) = (self.found.value.node(), &self.found.path);
        if Node::parse(&operand).is_ok_and(Node::is_container)
            && pattern::report_repeated_key(self.matcher, value, path, self.span)
        {
            return;
        }
        if !holds(self.found, &operand) {
            self.report_relation(relation, &operand);
        }
    }

    fn report_relation(&mut self, relation: &'static str, operand: &str) {
        let (kind, value) = (MismatchKind::Predicate { relation }, &self.found.value);
        self.report(kind, |it| it.expected(operand).actual(value.clone()));
    }

    fn does_not_contain(&mut self, operand: &Template) {
        let Some(unwanted) = Unwanted::new(self.matcher, operand, self.span) else { return };
        if unwanted.is_in(self.matcher, self.found) {
            self.report_relation("not to contain", &unwanted.text);
        }
    }

    fn is(&mut self, wanted: &Pattern) {
        if let PatternKind::Text(text) = &wanted.kind
            && matches!(self.found.path.part, ReplyPart::Header(_))
            && text.names().any(|name| self.matcher.is_pending(name))
        {
            let value = &self.found.value;
            return self
                .report(MismatchKind::WrongValue, |it| it.expected(wanted).actual(value.clone()));
        }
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

    fn has_no_key(&mut self, KeyName { name, depth }: &KeyName) {
        let Some(key) = self.matcher.fill(name, UnknownNames::NeedAValue, self.span) else {
            return;
        };
        if let Some((object, value)) = absence::find_key(self.found.value.node(), &key, *depth) {
            self.report(MismatchKind::UnwantedKey, |mut mismatch| {
                mismatch.path.location.0.extend(object.0);
                mismatch.expected(&key).actual(value)
            });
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
