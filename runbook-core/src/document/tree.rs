//! A parsed file, with the span of each key and value.

use std::collections::HashSet;

use crate::diagnostic::{Diagnostic, Source, Span};
use crate::json::{self, Shape};

/// The rules that a file is read by, and the words that its problems use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Each value has one type, and each key one spelling.
    Json,
    /// Each scalar is text, one value can stand for a list, and keys have any letter case.
    Yaml,
}

/// A parsed file.
#[derive(Debug, Clone)]
pub struct Document<'s> {
    /// The text that the spans point into.
    pub source: &'s Source,
    /// How it is read.
    pub dialect: Dialect,
    /// The outermost value.
    pub root: Node,
    /// Where a problem with the whole document points.
    pub opening: Span,
}

/// A value and its span.
#[derive(Debug, Clone)]
pub struct Node {
    /// What was written.
    pub value: Value,
    /// Where it was written.
    pub span: Span,
}

/// The content of a [`Node`].
#[derive(Debug, Clone)]
pub enum Value {
    /// `null`, or nothing after a key.
    Null,
    /// A JSON string, or any YAML scalar.
    Text(String),
    /// A JSON number or boolean. Its span gives its text.
    Literal,
    /// The items of a list.
    List(Vec<Node>),
    /// The entries of a map in file order. [`Value::map`] builds one.
    Map(Vec<Entry>),
}

/// A key of a map, and its value.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The key, without quotes.
    pub key: String,
    /// Where the key was written.
    pub key_span: Span,
    /// The value.
    pub node: Node,
    /// Whether an earlier entry has the same key.
    pub is_repeat: bool,
}

impl Entry {
    /// An entry for [`Value::map`].
    pub fn new(key: String, key_span: Span, node: Node) -> Self {
        Self { key, key_span, node, is_repeat: false }
    }
}

impl Value {
    /// A map, with its repeated keys marked.
    pub fn map(mut entries: Vec<Entry>, dialect: Dialect) -> Self {
        let mut seen = HashSet::with_capacity(entries.len());
        for entry in &mut entries {
            entry.is_repeat = !seen.insert(match dialect {
                Dialect::Json => entry.key.clone(),
                Dialect::Yaml => entry.key.to_ascii_lowercase(),
            });
        }
        Self::Map(entries)
    }
}

impl<'s> Document<'s> {
    /// Parses a JSON file.
    pub fn json(source: &'s Source) -> Result<Self, Diagnostic> {
        let parsed = json::Node::parse(source.content()).map_err(|error| {
            let at = source.span(source.content()).start + error.offset;
            Diagnostic::new(Span::new(at, at + 1), format!("not JSON: {}", error.message)).help(
                "JSON needs straight double quotes, and allows no comments and no trailing \
                     commas",
            )
        })?;
        let root = from_json(parsed, source);
        let opening = Span::new(root.span.start, root.span.start + 1);
        Ok(Self { source, dialect: Dialect::Json, root, opening })
    }
}

fn from_json(node: json::Node<'_>, source: &Source) -> Node {
    let value = match node.shape() {
        Shape::Null => Value::Null,
        Shape::Bool(_) | Shape::Number(_) => Value::Literal,
        Shape::String(text) => Value::Text(text.into_owned()),
        Shape::Array(items) => {
            Value::List(items.into_iter().map(|item| from_json(item, source)).collect())
        }
        Shape::Object(members) => {
            let entries = members.into_iter().map(|(key, value)| {
                Entry::new(key.text().into(), source.span(key.raw()), from_json(value, source))
            });
            Value::map(entries.collect(), Dialect::Json)
        }
    };
    Node { value, span: source.span(node.raw()) }
}
