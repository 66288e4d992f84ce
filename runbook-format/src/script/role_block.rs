//! A role's own `json` block beside the common one. A role that is to get less needs a block that
//! the full reply would fail.

use std::collections::HashMap;

use crate::pattern::{ArrayPattern, ObjectPattern, Pattern, PatternKind, Type};
use crate::template::Template;

/// Lets the arrays of `block` hold other items where those of `common` may. One that lists fewer
/// items than the common one says what is left out, so it stays whole.
pub(super) fn inherit_other_items(block: &mut Pattern, common: &Pattern) {
    match (&mut block.kind, &common.kind) {
        (PatternKind::Array(array), PatternKind::Array(common)) => {
            array.other_items |= common.other_items && array.items.len() >= common.items.len();
            for (index, item) in array.items.iter_mut().enumerate() {
                if let Some(common) = common.items.get(index).or(common.items.last()) {
                    inherit_other_items(item, common);
                }
            }
        }
        (PatternKind::Object(object), PatternKind::Object(common)) => {
            let common = by_key(common);
            for (key, value) in &mut object.members {
                if let Some(common) = common.get(key) {
                    inherit_other_items(value, common);
                }
            }
        }
        _ => {}
    }
}

/// Whether a reply that `common` describes would pass `block` too, as far as the text shows.
pub(super) fn accepts(block: &Pattern, common: &Pattern) -> bool {
    match (&block.kind, &common.kind) {
        (PatternKind::Array(array), PatternKind::Array(common)) => accepts_array(array, common),
        (PatternKind::Object(object), PatternKind::Object(common)) => {
            accepts_object(object, common)
        }
        (PatternKind::Literal(value), PatternKind::Literal(other)) => value.node() == other.node(),
        (_, PatternKind::OneOf(choices)) => choices.iter().all(|choice| accepts(block, choice)),
        (PatternKind::OneOf(choices), _) => choices.iter().any(|choice| accepts(choice, common)),
        (PatternKind::Type(Type::Any), _) => !common.is_absent(),
        (PatternKind::Type(Type::NotNull), _) => {
            !common.is_absent() && common.to_string() != "null"
        }
        (PatternKind::Type(Type::NotEmpty), _) => {
            !common.is_absent() && common.to_string() != "null" && !is_empty(common)
        }
        (PatternKind::Type(Type::Absent | Type::Empty), PatternKind::Name(_)) => false,
        (PatternKind::Type(_), PatternKind::Name(_)) => true,
        (PatternKind::Type(Type::Empty), _) if is_empty(common) => true,
        (PatternKind::Type(wanted), _) => type_of(common).is_some_and(|it| is_a(it, *wanted)),
        _ => block.to_string() == common.to_string(),
    }
}

fn accepts_object(object: &ObjectPattern, common: &ObjectPattern) -> bool {
    let (own_members, common_members) = (by_key(object), by_key(common));
    let is_listed =
        |(key, value): &(Template, Pattern)| value.is_absent() || own_members.contains_key(key);
    let has_room = object.other_keys || !common.other_keys && common.members.iter().all(is_listed);
    has_room
        && object.members.iter().all(|(key, value)| match common_members.get(key) {
            Some(common) => accepts(value, common),
            None => value.allows_absence() && !common.other_keys,
        })
}

fn accepts_array(array: &ArrayPattern, common: &ArrayPattern) -> bool {
    let is_listed = |item: &Pattern| common.items.iter().any(|other| accepts(item, other));
    if array.other_items {
        // The full list may hold any item besides those that it shows.
        let may_be_another = |item| common.other_items && !may_be_a_reduced_item(item, common);
        return array.items.iter().all(|item| is_listed(item) || may_be_another(item));
    }
    if common.other_items || array.items.len() != common.items.len() {
        return false;
    }
    if array.any_order {
        return array.items.iter().all(is_listed);
    }
    array.items.iter().zip(&common.items).all(|(item, other)| accepts(item, other))
}

/// Whether `item` rules out a key, or speaks of one of `common`'s records by a `<name>`.
fn may_be_a_reduced_item(item: &Pattern, common: &ArrayPattern) -> bool {
    let mut rules_out_a_key = false;
    item.walk(&mut |part| {
        rules_out_a_key |= part.is_absent()
            || is_empty(part)
            || matches!(&part.kind, PatternKind::Object(object) if !object.other_keys);
    });
    let names = item.names();
    rules_out_a_key || common.items.iter().flat_map(Pattern::names).any(|it| names.contains(&it))
}

fn by_key(object: &ObjectPattern) -> HashMap<&Template, &Pattern> {
    object.members.iter().map(|(key, value)| (key, value)).collect()
}

fn is_empty(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Type(built_in) => *built_in == Type::Empty,
        PatternKind::Text(text) => text.as_text() == Some(""),
        PatternKind::Array(array) => array.items.is_empty(),
        PatternKind::Object(object) => object.members.is_empty(),
        PatternKind::Literal(_) | PatternKind::Name(_) | PatternKind::OneOf(_) => false,
    }
}

fn type_of(pattern: &Pattern) -> Option<Type> {
    match &pattern.kind {
        PatternKind::Type(built_in) => Some(*built_in),
        PatternKind::Text(_) => Some(Type::String),
        PatternKind::Array(_) => Some(Type::Array),
        PatternKind::Object(_) => Some(Type::Object),
        PatternKind::Literal(value) => match value.node().raw() {
            "null" => None,
            "true" | "false" => Some(Type::Boolean),
            number if number.contains('.') => Some(Type::Number),
            _ => Some(Type::Integer),
        },
        PatternKind::Name(_) | PatternKind::OneOf(_) => None,
    }
}

fn is_a(found: Type, wanted: Type) -> bool {
    found == wanted
        || matches!(
            (found, wanted),
            (Type::Integer, Type::Number) | (Type::Uuid | Type::Iso8601, Type::String)
        )
}
