//! The same JSON value, written another way.

use crate::json::{self, Json, Node, Shape};
use crate::secrets::Secrets;

/// One text for all spellings of a value's spacing, escapes and order of keys.
pub fn canonical(node: Node<'_>) -> String {
    match node.shape() {
        Shape::String(text) if node.raw().contains('\\') => json::quote(&text),
        Shape::Array(items) => {
            format!("[{}]", items.into_iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Shape::Object(members) => {
            let member = |(key, value)| format!("{}:{}", canonical(key), canonical(value));
            let mut members: Vec<String> = members.into_iter().map(member).collect();
            members.sort();
            format!("{{{}}}", members.join(","))
        }
        _ => node.raw().to_owned(),
    }
}

/// With one item on each line. `serde_json` would leave a [`Json`] inside on a single one.
pub fn pretty(node: Node<'_>) -> String {
    indented(node, "\n")
}

fn indented(node: Node<'_>, line_start: &str) -> String {
    let inner = format!("{line_start}  ");
    let enclose = |open, items: Vec<String>, close| {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        format!("{open}{inner}{}{line_start}{close}", items.join(&format!(",{inner}")))
    };
    match node.shape() {
        Shape::Array(items) => {
            enclose('[', items.into_iter().map(|item| indented(item, &inner)).collect(), ']')
        }
        Shape::Object(members) => {
            let member =
                |(key, value): (Node, _)| format!("{}: {}", key.raw(), indented(value, &inner));
            enclose('{', members.into_iter().map(member).collect(), '}')
        }
        _ => node.raw().to_owned(),
    }
}

/// A copy that is still JSON, with every known secret masked.
pub fn mask_json(node: Node<'_>, secrets: &Secrets) -> Json {
    map_text(node, &|text| secrets.mask(text))
}

/// `change` gets each key, string and number as text. A number that it changes becomes a string.
pub fn map_text(node: Node<'_>, change: &dyn Fn(&str) -> String) -> Json {
    fn write(node: Node<'_>, change: &dyn Fn(&str) -> String) -> String {
        match node.shape() {
            Shape::Array(items) => {
                let items: Vec<_> = items.into_iter().map(|item| write(item, change)).collect();
                format!("[{}]", items.join(","))
            }
            Shape::Object(members) => {
                let member =
                    |(key, value)| format!("{}:{}", write(key, change), write(value, change));
                format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(","))
            }
            Shape::String(_) | Shape::Number(_) => match change(&node.text()) {
                same if same == node.text() => node.raw().to_owned(),
                changed => json::quote(&changed),
            },
            Shape::Null | Shape::Bool(_) => node.raw().to_owned(),
        }
    }
    Json::parse(&write(node, change)).expect("it has the shape of a value that was checked")
}
