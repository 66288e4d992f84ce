//! Changed copies of a JSON text.

use runbook_core::diagnostic::Span;
use runbook_core::json::{Node, Shape, quote};
use runbook_format::varying::{is_id_key, is_time_key, looks_generated};

/// `body` with `text` in the place of `node`, which is a part of it.
pub(super) fn replace(body: &str, node: Node<'_>, text: &str) -> String {
    let span = Span::of(node.raw(), body);
    [&body[..span.start], text, &body[span.end..]].concat()
}

pub(super) fn array<'a>(items: impl Iterator<Item = &'a Node<'a>>) -> String {
    format!("[{}]", items.map(|item| item.raw()).collect::<Vec<_>>().join(","))
}

pub(super) fn object<'a>(members: impl Iterator<Item = &'a (Node<'a>, Node<'a>)>) -> String {
    let members: Vec<_> = members.map(|(key, value)| [key.raw(), value.raw()].join(":")).collect();
    format!("{{{}}}", members.join(","))
}

/// Another value of the same type. Of an id or a time a runbook can often say no more than the
/// type, so those get another type.
pub(super) fn other_value(node: Node<'_>, key: &str) -> String {
    match node.shape() {
        Shape::Number(_) | Shape::String(_) if is_id_key(key) => "false".into(),
        Shape::Number(_) if is_time_key(key) => "false".into(),
        Shape::String(text) if looks_generated(&text) => "false".into(),
        Shape::String(text) => quote(&format!("{text}x")),
        Shape::Number(_) => match node.raw().parse::<i64>() {
            Ok(number) => number.wrapping_add(1).to_string(),
            Err(_) => node.raw().replacen(
                |c: char| c.is_ascii_digit(),
                if node.raw().trim_start_matches('-').starts_with('1') { "2" } else { "1" },
                1,
            ),
        },
        Shape::Bool(value) => (!value).to_string(),
        Shape::Null => quote("x"),
        Shape::Array(_) => "[0]".into(),
        Shape::Object(_) => r#"{"x":0}"#.into(),
    }
}
