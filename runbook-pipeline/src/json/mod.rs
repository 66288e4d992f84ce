//! A value to JSON and back, refusing one that would not come back the same.

mod finite;

use runbook_core::json::{Json, Node, Shape};
use runbook_core::stored::canonical;
use serde::Serialize;

use crate::{Data, Error, ErrorKind, Result};

pub(crate) fn json_of(value: &impl Serialize, what: &str) -> Result<Json, Error> {
    let json = finite::check(value).map_err(|why| why.to_string());
    json.and_then(|()| Json::of(value).map_err(|why| why.message)).map_err(|why| {
        ErrorKind::Usage.because(format_args!("the {what} cannot be serialized as JSON: {why}"))
    })
}

/// `None` if the type has changed since: it no longer takes this JSON, or would write another.
pub(crate) fn read_back<O: Data>(json: &Json) -> Option<O> {
    must_read_back(json).ok()
}

pub(crate) fn must_read_back<O: Data>(json: &Json) -> Result<O, Error> {
    let output: O = json.to().map_err(unreadable)?;
    let again = json_of(&output, "output")?;
    if again != *json && in_any_order(again.node()) != in_any_order(json.node()) {
        return Err(unreadable("it would be written differently"));
    }
    Ok(output)
}

/// A text that ignores the order of items, since a `HashSet` writes them in a new one each time.
pub(crate) fn in_any_order(node: Node<'_>) -> String {
    let mut parts: Vec<String> = match node.shape() {
        Shape::Array(items) => items.into_iter().map(in_any_order).collect(),
        Shape::Object(members) => members
            .into_iter()
            .map(|(key, value)| format!("{}:{}", canonical(key), in_any_order(value)))
            .collect(),
        _ => return canonical(node),
    };
    parts.sort();
    format!("{}{})", &node.raw()[..1], parts.join(","))
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    ErrorKind::Usage.because(format_args!(
        "the output does not read back from its own JSON, so it cannot be recorded: {why}"
    ))
}
