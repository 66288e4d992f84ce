//! Writes the values of a pass back as the text of a runbook.

use crate::pass::PassState;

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
