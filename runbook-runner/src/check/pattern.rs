//! A `json` block against a value: what it captures, and where the two differ.

use std::collections::{HashMap, HashSet};

use runbook_core::diagnostic::Span;
use runbook_core::json::{self, Child, Node, Path, Shape};
use runbook_format::pattern::{ArrayPattern, ObjectPattern, Pattern, PatternKind, Type};

use super::matcher::{Matcher, UnknownNames};
use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::pairing::Pairing;
use super::types;

/// The way down to a value. It becomes a [`ReplyPath`] only for a mismatch, to save allocations.
enum Descent<'a> {
    Start(&'a ReplyPath),
    Key(&'a Descent<'a>, &'a str),
    Item(&'a Descent<'a>, usize),
}

impl Descent<'_> {
    fn path(&self) -> ReplyPath {
        let (outer, child) = match self {
            Self::Start(path) => return (*path).clone(),
            Self::Key(outer, key) => (outer, Child::Key((*key).to_owned())),
            Self::Item(outer, index) => (outer, Child::Item(*index)),
        };
        let mut path = outer.path();
        path.location.0.push(child);
        path
    }

    fn mismatch(&self, span: Span, kind: MismatchKind) -> Mismatch {
        Mismatch::new(span, self.path(), kind)
    }
}

/// Reports each difference between `pattern` and `value`, which stands at `path`.
pub(super) fn compare(
    matcher: &mut Matcher<'_>,
    pattern: &Pattern,
    value: Node<'_>,
    path: &ReplyPath,
) {
    compare_value(matcher, pattern, value, &Descent::Start(path));
}

/// Whether there is no difference. A name that is still to capture fits anything but `null`.
pub(super) fn fits(matcher: &mut Matcher<'_>, pattern: &Pattern, value: Node<'_>) -> bool {
    matcher.holds(|matcher| compare(matcher, pattern, value, &ReplyPath::of(ReplyPart::Body)))
}

/// Whether it fits, or has a key twice so that it may fit for some client.
pub(super) fn may_fit(matcher: &mut Matcher<'_>, pattern: &Pattern, value: Node<'_>) -> bool {
    let before = matcher.repeated_keys;
    fits(matcher, pattern, value) || matcher.repeated_keys > before
}

/// For a value that is read as a whole. Says whether it has a key twice.
pub(super) fn report_repeated_key(
    matcher: &mut Matcher<'_>,
    value: Node<'_>,
    path: &ReplyPath,
    span: Span,
) -> bool {
    let Some(location) = value.repeated_key() else { return false };
    let mut path = path.clone();
    path.location.0.extend(location.0);
    matcher.repeated_keys += 1;
    matcher.report(|| Mismatch::new(span, path, MismatchKind::RepeatedKey));
    true
}

fn compare_value(matcher: &mut Matcher<'_>, pattern: &Pattern, value: Node<'_>, at: &Descent<'_>) {
    let span = pattern.span;
    if matches!(pattern.kind, PatternKind::Name(_))
        && value.is_container()
        && report_repeated_key(matcher, value, &at.path(), span)
    {
        return;
    }
    let expected = match &pattern.kind {
        PatternKind::Literal(literal) if literal.node() == value => return,
        PatternKind::Type(built_in) if types::fits(*built_in, value) => return,
        PatternKind::Literal(literal)
            if (matcher.values_are_text || matcher.names_are_text)
                && spells(value, literal.node()) =>
        {
            return;
        }
        PatternKind::Type(built_in @ (Type::Integer | Type::Number | Type::Boolean))
            if matcher.values_are_text
                && Node::parse(&value.text()).is_ok_and(|it| types::fits(*built_in, it)) =>
        {
            return;
        }
        PatternKind::OneOf(choices) if choices.iter().any(|it| fits(matcher, it, value)) => return,
        PatternKind::Literal(_) | PatternKind::Type(_) | PatternKind::OneOf(_) => {
            pattern.to_string()
        }
        PatternKind::Text(text) => {
            let Some(text) = matcher.fill(text, UnknownNames::StayText, span) else { return };
            if value.as_str().is_some_and(|actual| actual == text) {
                return;
            }
            json::quote(&text)
        }
        PatternKind::Name(name) if matcher.is_pending(name) => {
            if value.raw() == "null" && !matcher.lets_null_fit() {
                matcher
                    .report(|| at.mismatch(span, MismatchKind::NullCapture { name: name.clone() }));
            }
            return;
        }
        PatternKind::Name(name) => match matcher.custom_type(name) {
            Some(fits) if fits(value.as_str().as_deref(), &value.to_json()) => return,
            Some(_) => pattern.to_string(),
            None => match matcher.value(name, span) {
                // Two texts are compared as they stand: `1.0` is not the text of 1.
                Some(bound)
                    if (matcher.names_are_text || matcher.values_are_text)
                        && bound.text() == value.text() =>
                {
                    return;
                }
                Some(bound) if bound.is_untyped() && spells(bound.node(), value) => return,
                Some(bound) if matcher.values_are_text && spells(value, bound.node()) => return,
                Some(bound) if bound.node() != value => format!("{bound:?} (<{name}>)"),
                _ => return,
            },
        },
        PatternKind::Array(array) => match value.shape() {
            Shape::Array(items) => return compare_array(matcher, array, span, &items, at),
            _ => "an array".into(),
        },
        PatternKind::Object(object) => match value.shape() {
            Shape::Object(members) => {
                return compare_object(matcher, object, span, value, &members, at);
            }
            _ => "an object".into(),
        },
    };
    matcher.report(|| {
        at.mismatch(span, MismatchKind::WrongValue).expected(expected).actual(value.to_json())
    });
}

/// Whether `text`, which has no type, is how the number or the boolean `value` is written.
fn spells(text: Node<'_>, value: Node<'_>) -> bool {
    matches!(value.shape(), Shape::Number(_) | Shape::Bool(_))
        && text.as_str().is_some_and(|text| Node::parse(&text).is_ok_and(|read| read == value))
}

fn compare_array(
    matcher: &mut Matcher<'_>,
    array: &ArrayPattern,
    span: Span,
    actual: &[Node<'_>],
    at: &Descent<'_>,
) {
    let wanted = array.items.len();
    if !array.other_items && wanted != actual.len() {
        let expected = format!("{wanted} {}", if wanted == 1 { "item" } else { "items" });
        let mismatch = || at.mismatch(span, MismatchKind::WrongLength).expected(expected);
        matcher.report(|| mismatch().actual_number(actual.len()));
    }
    if !array.is_searched() {
        for (index, (item, value)) in array.items.iter().zip(actual).enumerate() {
            compare_value(matcher, item, *value, &Descent::Item(at, index));
        }
        return;
    }
    let pairing = Pairing::new(matcher, array, actual, fits);
    let pairs = pairing.pairs(matcher);
    let mut nearest_by_class = HashMap::new();
    for ((item, index), &class) in array.items.iter().zip(pairs).zip(&pairing.class_of) {
        if let Some(index) = index {
            compare_value(matcher, item, actual[index], &Descent::Item(at, index));
            continue;
        }
        let nearest = if matcher.keeps_mismatches() {
            *nearest_by_class.entry(class).or_insert_with(|| nearest(matcher, &pairing, class))
        } else {
            Nearest::None
        };
        let kind = match nearest {
            Nearest::None => MismatchKind::NoItemFits,
            Nearest::Fits if array.any_order => MismatchKind::NoFurtherItemFits,
            Nearest::Fits => MismatchKind::NoItemFitsInOrder,
            Nearest::HasNull(index) => {
                compare_value(matcher, item, actual[index], &Descent::Item(at, index));
                continue;
            }
        };
        matcher.report(|| at.mismatch(item.span, kind).expected(item));
    }
}

/// The best that the reply has for an item of the block that found no partner.
#[derive(Clone, Copy)]
enum Nearest {
    None,
    /// An item fits, but is taken or stands too early.
    Fits,
    /// The item at this index would fit, if a name could capture `null`.
    HasNull(usize),
}

fn nearest(matcher: &mut Matcher<'_>, pairing: &Pairing<'_>, class: usize) -> Nearest {
    if pairing.first_fit(matcher, class, 0).is_some() {
        return Nearest::Fits;
    }
    let with_null = matcher.letting_null_fit(|matcher| pairing.first_fit(matcher, class, 0));
    with_null.map_or(Nearest::None, Nearest::HasNull)
}

/// A member of a reply's object.
struct Member<'a> {
    key: std::borrow::Cow<'a, str>,
    value: Node<'a>,
    is_expected: bool,
}

fn compare_object(
    matcher: &mut Matcher<'_>,
    object: &ObjectPattern,
    span: Span,
    whole: Node<'_>,
    members: &[(Node<'_>, Node<'_>)],
    at: &Descent<'_>,
) {
    // Sorted, so that two large objects take no quadratic time.
    let mut actual: Vec<_> = members
        .iter()
        .map(|&(key, value)| Member { key: key.text(), value, is_expected: false })
        .collect();
    actual.sort_by(|a, b| a.key.cmp(&b.key));
    for (key, pattern) in &object.members {
        let Some(key) = matcher.fill_key(key, pattern.span) else { continue };
        let at = Descent::Key(at, &key);
        let first = actual.partition_point(|member| member.key < key);
        let count = actual[first..].iter().take_while(|member| member.key == key).count();
        for member in &mut actual[first..first + count] {
            member.is_expected = true;
        }
        if count == 1 {
            compare_value(matcher, pattern, actual[first].value, &at);
        } else if count > 1 {
            matcher.repeated_keys += 1;
            matcher.report(|| at.mismatch(pattern.span, MismatchKind::RepeatedKey));
        }
        if count > 0 {
            continue;
        }
        if !pattern.allows_absence() {
            matcher
                .report(|| at.mismatch(pattern.span, MismatchKind::MissingKey).expected(pattern));
        } else if key.contains(['.', '['])
            // It may be meant as a path. As a key, it would be missing from any reply.
            && let Some((_, value)) = Path::dotted(&key).search(whole)
        {
            compare_value(matcher, pattern, value, &at);
        }
    }
    if object.other_keys {
        return;
    }
    for member in actual.iter().filter(|member| !member.is_expected) {
        let at = Descent::Key(at, &member.key);
        matcher.report(|| at.mismatch(span, MismatchKind::ExtraKey).actual(member.value.to_json()));
    }
}

/// Takes the value of each pending name whose place exists in `value`.
pub(super) fn capture(matcher: &mut Matcher<'_>, pattern: &Pattern, value: Node<'_>) {
    match &pattern.kind {
        PatternKind::Name(name) => matcher.capture(name, value),
        PatternKind::Object(object) => {
            if let Shape::Object(members) = value.shape() {
                capture_in_object(matcher, object, &members);
            }
        }
        PatternKind::Array(array) => {
            if first_pending(matcher, pattern).is_some()
                && let Shape::Array(items) = value.shape()
            {
                capture_in_array(matcher, array, &items);
            }
        }
        PatternKind::Literal(_)
        | PatternKind::Text(_)
        | PatternKind::Type(_)
        | PatternKind::OneOf(_) => {}
    }
}

fn first_pending<'p>(matcher: &Matcher<'_>, pattern: &'p Pattern) -> Option<&'p str> {
    pattern.capturable().into_iter().map(|(name, _)| name).find(|name| matcher.is_pending(name))
}

fn capture_in_object(
    matcher: &mut Matcher<'_>,
    object: &ObjectPattern,
    actual: &[(Node<'_>, Node<'_>)],
) {
    // A key that the reply has twice gives no value.
    let mut values = HashMap::with_capacity(actual.len());
    for (key, value) in actual {
        values.entry(key.text()).and_modify(|value| *value = None).or_insert(Some(*value));
    }
    // An array that is searched comes last, as it may need the names that stand beside it.
    let mut members: Vec<_> = object.members.iter().collect();
    members
        .sort_by_key(|(_, value)| matches!(&value.kind, PatternKind::Array(a) if a.is_searched()));
    for (key, pattern) in members {
        let mut filled = None;
        matcher.holds(|matcher| filled = matcher.fill_key(key, pattern.span));
        let Some(key) = filled else { continue };
        if let Some(Some(value)) = values.get(&*key) {
            capture(matcher, pattern, *value);
        }
    }
}

fn capture_in_array(matcher: &mut Matcher<'_>, array: &ArrayPattern, actual: &[Node<'_>]) {
    if !array.is_searched() {
        for (item, value) in array.items.iter().zip(actual) {
            capture(matcher, item, *value);
        }
        return;
    }
    let pairing = Pairing::new(matcher, array, actual, fits);
    let pairs = pairing.pairs(matcher);
    // The items that could just as well have been paired.
    let mut is_spare = vec![array.any_order && array.other_items; actual.len()];
    for &index in pairs.iter().flatten() {
        is_spare[index] = false;
    }
    let mut spare_by_class = HashMap::new();
    let mut ambiguous_classes = HashSet::new();
    for ((item, index), &class) in array.items.iter().zip(pairs).zip(&pairing.class_of) {
        let Some(index) = index.filter(|_| !ambiguous_classes.contains(&class)) else { continue };
        let Some(name) = first_pending(matcher, item) else { continue };
        let spare: &Vec<_> = spare_by_class.entry(class).or_insert_with(|| {
            let indexes = pairing.candidates(class).iter().filter(|&&index| is_spare[index]);
            indexes
                .map(|&index| actual[index])
                .filter(|other| fits(matcher, item, *other))
                .collect()
        });
        if !capture_item(matcher, item, name, actual[index], spare) {
            ambiguous_classes.insert(class);
        }
    }
}

/// Captures nothing, and gives `false`, if a spare item would give other values. The first item that
/// fits might be anyone's record, which a later step would then change or delete.
fn capture_item(
    matcher: &mut Matcher<'_>,
    item: &Pattern,
    name: &str,
    value: Node<'_>,
    spare: &[Node<'_>],
) -> bool {
    let rivals: Vec<_> = spare.iter().filter(|other| fits(matcher, item, **other)).collect();
    let all_agree = matcher.capture_if(|matcher| {
        capture(matcher, item, value);
        rivals.iter().all(|other| fits(matcher, item, **other))
    });
    if !all_agree {
        let kind = MismatchKind::AmbiguousCapture { name: name.into(), items: rivals.len() + 1 };
        matcher.report(|| Mismatch::new(item.span, ReplyPath::of(ReplyPart::Body), kind));
    }
    all_agree
}
