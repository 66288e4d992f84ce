//! Writes the captures and the values of a pass back as the text of a runbook.

use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::phrases::api::{Check, Checks, Predicate, Query};
use runbook_format::write::{Json, fenced};

use crate::pass::PassState;

/// A `json` block with only the places where `checks` capture one of `names`.
pub(super) fn captures(checks: Option<&Checks>, names: &[&str]) -> String {
    let Some(checks) = checks else { return String::new() };
    let mut block = checks.body.as_ref().and_then(|block| pruned(block, names));
    // A `Given:` takes no phrases, so what they capture goes into the block.
    for phrase in &checks.phrases {
        if let Check::Value(Query::Path(path), Predicate::Is(pattern)) = &phrase.value
            && let (Some(keys), Some(value)) = (path.object_keys(), pruned(pattern, names))
        {
            let place = Json::nested(&keys, value);
            match &mut block {
                Some(block) => block.merge(place),
                None => block = Some(place),
            }
        }
    }
    block.map(|json| fenced("json", &json.to_string())).unwrap_or_default()
}

fn pruned(pattern: &Pattern, names: &[&str]) -> Option<Json> {
    match &pattern.kind {
        PatternKind::Name(name) if names.contains(&name.as_str()) => Some(Json::name(name)),
        PatternKind::Object(object) => {
            let mut members = Vec::new();
            for (key, value) in &object.members {
                members.extend(pruned(value, names).map(|value| (key.clone(), value)));
            }
            (!members.is_empty()).then_some(Json::Object(members))
        }
        PatternKind::Array(array) => {
            let items: Vec<_> = array.items.iter().map(|item| pruned(item, names)).collect();
            let has_a_name = items.iter().any(Option::is_some);
            let shown = items.into_iter().map(|item| item.unwrap_or_else(|| Json::name(Type::Any)));
            has_a_name.then(|| Json::Array(shown.collect()))
        }
        _ => None,
    }
}

/// A value of this pass as any pass would write it.
pub(super) fn as_written(value: &str, pass: &PassState) -> String {
    match pass.names.bound().into_iter().find(|(_, bound)| bound.text() == value) {
        Some((name, _)) if !value.contains(&pass.context.unique) => format!("<{name}>"),
        _ => value.replace(&pass.context.unique, "<unique>"),
    }
}

/// The sentence that rules out a value of this pass.
pub(super) fn lacks(value: &str, pass: &PassState) -> String {
    let unique = &pass.context.unique;
    // Any part of it will do, and these would end the code span or start a name.
    let parts = value.split(['`', '<', '>', '\n', '\r', '{', '[', '"']);
    let part = parts.max_by_key(|part| (part.contains(unique), part.len())).unwrap_or_default();
    format!("The body does not contain `{}`.", as_written(part.trim(), pass))
}
