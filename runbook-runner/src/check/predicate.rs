//! When each predicate holds. It is given one value, and need not know where that came from.

use std::cmp::Ordering;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Node, Number, Path, Shape};
use runbook_format::expression::Expression;
use runbook_format::ordered::Ordered;
use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::phrases::api::{Bound, Count, KeyDepth, KeyName, Other, Predicate, Window};
use runbook_format::template::{Piece, Template};

use super::absence::{self, Unwanted, equals};
use super::matcher::{Matcher, UnknownNames};
use super::mismatch::{Mismatch, MismatchKind, ReplyPart};
use super::source::Found;
use super::unreadable::Unreadable;
use super::{lists, pattern, types};

/// Reports how `found` falls short of `predicate`, which stands at `span`.
pub(super) fn test(matcher: &mut Matcher<'_>, predicate: &Predicate, found: &Found, span: Span) {
    use UnknownNames::StayText;
    let mut test = Test { matcher, found, span };
    if let Some(needed) = missing_type(predicate, found) {
        return test.wrong_type(needed);
    }
    match predicate {
        Predicate::Is(pattern) => test.is(pattern),
        Predicate::IsOneOf(choices) => test.is_kind(PatternKind::OneOf(choices.clone())),
        Predicate::IsA(kind) => test.is_kind(PatternKind::Type(*kind)),
        Predicate::IsNotNull(()) => test.is_kind(PatternKind::Type(Type::NotNull)),
        Predicate::IsEmpty(()) => test.is_kind(PatternKind::Type(Type::Empty)),
        Predicate::IsNotEmpty(()) => test.is_not_empty(),
        Predicate::DiffersFrom(other) => test.differs_from(other),
        Predicate::IsNoneOf(others) => others.iter().for_each(|other| test.differs_from(other)),
        // To be here, it was found.
        Predicate::Exists(()) => {}
        Predicate::DoesNotExist(()) => test.is_kind(PatternKind::Type(Type::Absent)),

        Predicate::Contains(text) => test.relation("to contain", text, StayText, contains),
        Predicate::DoesNotContain(text) => test.does_not_contain(text),
        Predicate::StartsWith(text) => test.relation("to start with", text, StayText, starts_with),
        Predicate::EndsWith(text) => test.relation("to end with", text, StayText, ends_with),
        Predicate::Matches(regex) => test.matches("to match", regex, true),
        Predicate::DoesNotMatch(regex) => test.matches("not to match", regex, false),
        Predicate::HasCharacters(count) => {
            test.count(count, found.value.text().chars().count(), format!("{count} characters"));
        }

        Predicate::AtLeast(bound) => test.compare("to be at least", bound, Ordering::is_ge),
        Predicate::AtMost(bound) => test.compare("to be at most", bound, Ordering::is_le),
        Predicate::GreaterThan(bound) => test.compare("to be greater than", bound, Ordering::is_gt),
        Predicate::LessThan(bound) => test.compare("to be less than", bound, Ordering::is_lt),
        Predicate::Between(range) => {
            test.compare("to be at least", &range.low, Ordering::is_ge);
            test.compare("to be at most", &range.high, Ordering::is_le);
        }
        Predicate::Within(window) => test.within(window),

        Predicate::HasItems(count) => {
            let Shape::Array(items) = found.value.node().shape() else { return };
            test.count(count, items.len(), format!("a length of {count}"));
        }
        Predicate::IsSorted(order) => test.held(lists::sorted(found, order, span)),
        Predicate::HasNoDuplicates(()) => test.held(lists::distinct(found, &Path::default(), span)),
        Predicate::HasNoDuplicate(key) => test.held(lists::distinct(found, key, span)),
        Predicate::HasNoKey(key) => test.has_no_key(key),
    }
}

/// The type that `predicate` speaks of, if `found` has another.
pub(super) fn missing_type(predicate: &Predicate, found: &Found) -> Option<&'static str> {
    use Predicate::*;
    let starts_with = |marks: &[char]| found.value.node().raw().starts_with(marks);
    let (needed, has_it) = match predicate {
        Is(_) | IsOneOf(_) | IsA(_) | IsNotNull(()) | Exists(()) | DoesNotExist(()) => return None,
        DiffersFrom(_) | IsNoneOf(_) => ("a value", !starts_with(&['n'])),
        IsEmpty(()) | IsNotEmpty(()) => {
            ("a string, an array or an object", starts_with(&['"', '[', '{']))
        }
        Contains(_) | DoesNotContain(_) => ("a string or an array", starts_with(&['"', '['])),
        StartsWith(_) | EndsWith(_) | Matches(_) | DoesNotMatch(_) | HasCharacters(_) => {
            ("a string", starts_with(&['"']))
        }
        AtLeast(_) | AtMost(_) | GreaterThan(_) | LessThan(_) | Between(_) | Within(_) => {
            ("a number, a date or a time", ordered(&found.value.text()).is_some())
        }
        HasItems(_) | IsSorted(_) | HasNoDuplicates(()) | HasNoDuplicate(_) => {
            ("an array", starts_with(&['[']))
        }
        HasNoKey(key) => match key.depth {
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
        let Found { path, value } = self.found;
        if let PatternKind::Text(text) = &wanted.kind
            && matches!(path.part, ReplyPart::Header(_) | ReplyPart::Cookie(_) | ReplyPart::Link(_))
            && text.names().any(|name| self.matcher.is_pending(name))
        {
            return self
                .report(MismatchKind::WrongValue, |it| it.expected(wanted).actual(value.clone()));
        }
        self.matcher
            .looking_at(value, |matcher| pattern::compare(matcher, wanted, value.node(), path));
    }

    fn is_kind(&mut self, kind: PatternKind) {
        self.is(&Pattern { kind, span: self.span });
    }

    fn is_not_empty(&mut self) {
        // Of the body `[]`, nobody would say that it is not empty.
        let (is_body, text) = (self.found.path.part == ReplyPart::Body, self.found.value.text());
        let is_void = |json: Node<'_>| types::fits(Type::Empty, json) || json.raw() == "null";
        if is_body && self.found.value.is_untyped() && Node::parse(&text).is_ok_and(is_void) {
            return self.report_statement("not to be empty".into());
        }
        self.is_kind(PatternKind::Type(Type::NotEmpty));
    }

    fn differs_from(&mut self, other: &Other) {
        // `["admin"]` differs from `admin`, but nobody who writes that means it.
        let may_be_a_container = match other.text.pieces().next() {
            Some(Piece::Text(start)) => start.trim_start().starts_with(['[', '{']),
            _ => other.text.as_name().is_some(),
        };
        if self.found.value.node().is_container() && !may_be_a_container {
            return self.wrong_type("a plain value");
        }
        let differs = if other.is_number { differs_from_number } else { differs };
        self.relation("to differ from", &other.text, UnknownNames::NeedAValue, differs);
    }

    fn report_statement(&mut self, expected: String) {
        let value = &self.found.value;
        self.report(MismatchKind::Statement, |it| it.expected(expected).actual(value.clone()));
    }

    fn held(&mut self, result: Result<(), Box<Mismatch>>) {
        if let Err(mismatch) = result {
            self.matcher.report(|| *mismatch);
        }
    }

    fn count(&mut self, wanted: &Count, actual: usize, expected: String) {
        if !wanted.0.contains(&actual) {
            self.report(MismatchKind::WrongLength, |it| {
                it.expected(expected).actual_number(actual)
            });
        }
    }

    fn matches(&mut self, relation: &'static str, regex: &Expression, wanted: bool) {
        let Some(filled) =
            regex.fill(&mut |name| self.matcher.value_in_expression(name, self.span))
        else {
            return;
        };
        match self.matcher.regexes.is_match(&filled, &self.found.value.text()) {
            Ok(is_match) if is_match == wanted => {}
            Ok(_) => self.report_relation(relation, &regex.to_string()),
            Err(why) => self.report(MismatchKind::Unreadable(Unreadable::Expression(why)), |it| it),
        }
    }

    /// Calls `test` with the value and the bound, if they are of one kind.
    fn with_bound(
        &mut self,
        bound: &Bound,
        test: impl FnOnce(&mut Self, Ordered<'_>, Ordered<'_>, &str),
    ) {
        let Some(written) = self.matcher.fill(&bound.0, UnknownNames::NeedAValue, self.span) else {
            return;
        };
        let text = self.found.value.text();
        match (ordered(&text), ordered(written.trim_matches('"'))) {
            (Some(value), Some(bound)) if value.kind() == bound.kind() => {
                test(self, value, bound, &written)
            }
            (_, Some(bound)) => self.wrong_type(bound.kind()),
            (_, None) => self.report_statement(format!(
                "to be compared with `{written}`, which is not a number, a date or a time"
            )),
        }
    }

    fn compare(&mut self, relation: &'static str, bound: &Bound, holds: fn(Ordering) -> bool) {
        self.with_bound(bound, |test, value, bound, written| {
            if !value.partial_cmp(&bound).is_some_and(holds) {
                test.report_relation(relation, written);
            }
        });
    }

    fn within(&mut self, Window { reach, middle }: &Window) {
        self.with_bound(middle, |test, value, middle, written| match (value, middle) {
            (Ordered::Time(value), Ordered::Time(middle)) => {
                if !(value - middle).abs().to_std().is_ok_and(|distance| distance <= *reach) {
                    test.report_statement(format!("to be within {reach:?} of {written}"));
                }
            }
            _ => test.wrong_type("a date or a time"),
        });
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
}

/// Markup often has white space around a text.
fn differs(found: &Found, other: &str) -> bool {
    let is_padded = found.value.is_untyped() && found.value.text().trim() == other;
    !equals(found.value.node(), other) && !is_padded
}

fn differs_from_number(found: &Found, other: &str) -> bool {
    Number::parse(found.value.text().trim()) != Number::parse(other)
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

fn ends_with(found: &Found, end: &str) -> bool {
    !end.is_empty() && found.value.node().as_str().is_some_and(|text| text.ends_with(end))
}

fn ordered(text: &str) -> Option<Ordered<'_>> {
    Ordered::parse(text.trim())
}
