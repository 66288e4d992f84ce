//! "Some item of", "every item of" and "no item of", with any predicate.

use runbook_core::diagnostic::Span;
use runbook_core::json::Shape;
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::phrases::api::Predicate;

use super::matcher::Matcher;
use super::mismatch::{Mismatch, MismatchKind};
use super::source::Found;
use super::{pattern, predicate};

/// `None`, and a mismatch, unless it is an array.
fn items(matcher: &mut Matcher<'_>, list: &Found, span: Span) -> Option<Vec<Found>> {
    let Shape::Array(items) = list.value.node().shape() else {
        report(matcher, list, MismatchKind::WrongType, "an array", span);
        return None;
    };
    let mut found = Vec::with_capacity(items.len());
    for (index, item) in items.into_iter().enumerate() {
        let value = if list.value.is_untyped() { item.to_json().untyped() } else { item.to_json() };
        found.push(Found { path: list.path.item(index), value });
    }
    Some(found)
}

fn report(
    matcher: &mut Matcher<'_>,
    found: &Found,
    kind: MismatchKind,
    expected: &str,
    span: Span,
) {
    matcher.report(|| {
        Mismatch::new(span, found.path.clone(), kind).expected(expected).actual(found.value.clone())
    });
}

pub(super) fn some(matcher: &mut Matcher<'_>, predicate: &Predicate, list: &Found, span: Span) {
    let Some(items) = items(matcher, list, span) else { return };
    if !items.iter().any(|item| matcher.holds(|it| predicate::test(it, predicate, item, span))) {
        report(matcher, list, MismatchKind::Statement, "to have such an item", span);
    }
}

pub(super) fn every(matcher: &mut Matcher<'_>, predicate: &Predicate, list: &Found, span: Span) {
    let Some(items) = items(matcher, list, span) else { return };
    if items.is_empty() {
        matcher.report(|| Mismatch::new(span, list.path.clone(), MismatchKind::NoItems));
    }
    for item in &items {
        predicate::test(matcher, predicate, item, span);
    }
}

/// An item of another type than the predicate speaks of fails: the phrase could not have found it.
pub(super) fn none(matcher: &mut Matcher<'_>, predicate: &Predicate, list: &Found, span: Span) {
    let Some(items) = items(matcher, list, span) else { return };
    for item in
        items.iter().filter(|item| item.value.node().raw() != "null" || !is_about_a_type(predicate))
    {
        let needed = match predicate {
            Predicate::Is(wanted) => other_shape(wanted, item),
            _ => predicate::missing_type(predicate, item),
        };
        if let Some(needed) = needed {
            report(matcher, item, MismatchKind::WrongType, needed, span);
        } else if matcher
            .comparing_names_as_text(|matcher| may_hold(matcher, predicate, item, span))
        {
            report(matcher, item, MismatchKind::Statement, "not to be such an item", span);
        }
    }
}

/// Whether it could never hold of `null`.
fn is_about_a_type(predicate: &Predicate) -> bool {
    !matches!(predicate, Predicate::Is(_) | Predicate::IsOneOf(_))
}

fn may_hold(matcher: &mut Matcher<'_>, predicate: &Predicate, item: &Found, span: Span) -> bool {
    match predicate {
        Predicate::Is(wanted) => {
            matcher.looking_at(&item.value, |it| pattern::may_fit(it, wanted, item.value.node()))
        }
        _ => matcher.holds(|matcher| predicate::test(matcher, predicate, item, span)),
    }
}

/// What `item` would have to be for `wanted` to say anything about it.
fn other_shape(wanted: &Pattern, item: &Found) -> Option<&'static str> {
    match (&wanted.kind, item.value.node().shape()) {
        (_, Shape::Null)
        | (PatternKind::Object(_), Shape::Object(_))
        | (PatternKind::Array(_), Shape::Array(_)) => None,
        (PatternKind::Object(_), _) => Some("an object"),
        (PatternKind::Array(_), _) => Some("an array"),
        (PatternKind::Text(_) | PatternKind::Name(_), Shape::Array(_) | Shape::Object(_)) => {
            Some("a plain value")
        }
        (PatternKind::Literal(value), Shape::Array(_) | Shape::Object(_))
            if value.node().raw() != "null" =>
        {
            Some("a plain value")
        }
        _ => None,
    }
}
