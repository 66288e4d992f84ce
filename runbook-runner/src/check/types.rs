//! The built-in types, such as `<uuid>`.

use runbook_core::json::{Node, Shape};
use runbook_format::ordered::iso_8601;
use runbook_format::pattern::Type;

/// Whether `node` is of that type.
pub fn fits(kind: Type, node: Node<'_>) -> bool {
    match (kind, node.shape()) {
        (Type::Any, _)
        | (Type::Number, Shape::Number(_))
        | (Type::String, Shape::String(_))
        | (Type::Array, Shape::Array(_))
        | (Type::Object, Shape::Object(_))
        | (Type::Boolean, Shape::Bool(_)) => true,
        (Type::Integer, Shape::Number(number)) => number.is_integer(),
        (Type::Uuid, Shape::String(text)) => is_uuid(&text),
        (Type::Iso8601, Shape::String(text)) => iso_8601(&text).is_some(),
        (Type::Empty, Shape::String(text)) => text.is_empty(),
        (Type::Empty, Shape::Array(items)) => items.is_empty(),
        (Type::Empty, Shape::Object(members)) => members.is_empty(),
        (Type::NotEmpty, Shape::String(_) | Shape::Array(_) | Shape::Object(_)) => {
            !fits(Type::Empty, node)
        }
        (Type::NotNull, shape) => !matches!(shape, Shape::Null),
        _ => false,
    }
}

fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| {
        if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}
