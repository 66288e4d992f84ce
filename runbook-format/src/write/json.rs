//! The JSON of a request's body or of a `json` block.

use std::fmt;

use runbook_core::json::{Node, Shape, quote};

use crate::template::Template;

/// A value that is longer than this gets a line for each of its items.
const WIDTH: usize = 96;

/// JSON whose strings may hold `<names>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Json {
    /// A string with its quotes, a number, a boolean or `null`, as it is to stand.
    Written(String),
    /// The items.
    Array(Vec<Json>),
    /// Each key and its value.
    Object(Vec<(Template, Json)>),
}

/// The content of a JSON string that holds `text`, and no name.
fn escape_in_json(text: &str) -> String {
    let quoted = quote(text);
    let mut escaped = String::with_capacity(quoted.len());
    let has_double_braces = text.contains("{{");
    for c in quoted[1..quoted.len() - 1].chars() {
        // The last ones would be invisible, or break the line in an editor.
        if c == '<'
            || c == '{' && has_double_braces
            || c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
        {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

impl Json {
    /// A string that holds `text`, and no name.
    pub fn text(text: &str) -> Self {
        Self::Written(format!("\"{}\"", escape_in_json(text)))
    }

    /// A string with the names of `template`.
    pub fn template(template: &Template) -> Self {
        Self::Written(format!("\"{}\"", template.written(escape_in_json)))
    }

    /// `"<name>"`, which may also be a type.
    pub fn name(name: impl fmt::Display) -> Self {
        Self::Written(quote(&format!("<{name}>")))
    }

    /// The value of `node`. `scalar` may give another for a key and its string, number or boolean.
    pub fn of(node: Node<'_>, scalar: &mut dyn FnMut(&str, Node<'_>) -> Option<Self>) -> Self {
        Self::under("", node, scalar)
    }

    fn under(
        key: &str,
        node: Node<'_>,
        scalar: &mut dyn FnMut(&str, Node<'_>) -> Option<Self>,
    ) -> Self {
        match node.shape() {
            Shape::Array(items) => {
                Self::Array(items.into_iter().map(|item| Self::under(key, item, scalar)).collect())
            }
            Shape::Object(members) => {
                let mut written = Vec::new();
                for (key, value) in members {
                    let key = key.text();
                    written.push((Template::literal(&key), Self::under(&key, value, scalar)));
                }
                Self::Object(written)
            }
            Shape::String(text) => scalar(key, node).unwrap_or_else(|| Self::text(&text)),
            _ => scalar(key, node).unwrap_or_else(|| Self::Written(node.raw().into())),
        }
    }

    /// `value` inside an object for each of `keys`, the outermost first.
    pub fn nested(keys: &[String], value: Self) -> Self {
        let mut nested = value;
        for key in keys.iter().rev() {
            nested = Self::Object(vec![(Template::literal(key), nested)]);
        }
        nested
    }

    /// The object that has each name under its keys. `None` if there are no `places`.
    pub fn capturing<'p>(places: impl Iterator<Item = (&'p [String], &'p str)>) -> Option<Self> {
        let mut all: Option<Self> = None;
        for (keys, name) in places {
            let one = Self::nested(keys, Self::name(name));
            match &mut all {
                Some(all) => all.merge(one),
                None => all = Some(one),
            }
        }
        all
    }

    /// Adds the keys of `other` that this object lacks, at any depth.
    fn merge(&mut self, other: Self) {
        let (Self::Object(members), Self::Object(others)) = (self, other) else { return };
        for (key, value) in others {
            match members.iter_mut().find(|member| member.0 == key) {
                Some((_, own)) => own.merge(value),
                None => members.push((key, value)),
            }
        }
    }

    /// On one line, however long.
    pub fn on_one_line(&self) -> String {
        match self {
            Self::Written(text) => text.clone(),
            Self::Object(members) if members.is_empty() => "{}".into(),
            Self::Array(_) => format!("[{}]", self.entries(Self::on_one_line).join(", ")),
            Self::Object(_) => format!("{{ {} }}", self.entries(Self::on_one_line).join(", ")),
        }
    }

    fn entries(&self, write: impl Fn(&Self) -> String) -> Vec<String> {
        let member = |(key, value): &(Template, Self)| {
            format!("\"{}\": {}", key.written(escape_in_json), write(value))
        };
        match self {
            Self::Written(_) => Vec::new(),
            Self::Array(items) => items.iter().map(&write).collect(),
            Self::Object(members) => members.iter().map(member).collect(),
        }
    }

    /// What is left of `room` after it, if it fits on one line.
    fn room_after(&self, room: usize) -> Option<usize> {
        match self {
            Self::Written(text) => room.checked_sub(text.len()),
            Self::Array(items) => {
                items.iter().try_fold(room, |room, item| item.room_after(room.checked_sub(2)?))
            }
            Self::Object(members) => members.iter().try_fold(room, |room, (key, value)| {
                value.room_after(room.checked_sub(key.to_string().len() + 6)?)
            }),
        }
    }

    fn laid_out(&self, indent: &str) -> String {
        let (open, close) = match self {
            _ if self.room_after(WIDTH.saturating_sub(indent.len())).is_some() => {
                return self.on_one_line();
            }
            Self::Written(text) => return text.clone(),
            Self::Array(_) => ('[', ']'),
            Self::Object(_) => ('{', '}'),
        };
        let inner = format!("{indent}  ");
        let entries = self.entries(|value| value.laid_out(&inner)).join(&format!(",\n{inner}"));
        format!("{open}\n{inner}{entries}\n{indent}{close}")
    }
}

/// On one line if that is short, and otherwise with a line for each item.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.laid_out(""))
    }
}
