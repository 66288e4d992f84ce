//! A `json` block as the thing that a reply is held against.

use std::collections::HashSet;
use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{self, Json, Node};

use super::Template;
use crate::syntax::Block;

/// What one JSON value must be.
#[derive(Debug, Clone)]
pub struct Pattern {
    pub shape: Shape,
    /// For an array or an object, its opening bracket.
    pub span: Span,
}

/// The kinds of [`Pattern`].
#[derive(Debug, Clone)]
pub enum Shape {
    /// `null`, a boolean or a number.
    Literal(Json),
    /// A string, in which bound names are filled in.
    Text(Template),
    Type(Type),
    /// A value that is bound, or is captured here, or one of the project's own types.
    Name(String),
    Array {
        items: Vec<Pattern>,
        any_order: bool,
        other_items: bool,
    },
    Object {
        members: Vec<(Template, Pattern)>,
        other_keys: bool,
    },
}

runbook_core::keywords! {
    /// The built-in types.
    pub Type {
        Uuid = "uuid",
        /// A real date, with or without a time.
        Iso8601 = "ISO 8601",
        Integer = "integer",
        Number = "number",
        String = "string",
        Boolean = "boolean",
        /// `""`, `[]` or `{}`.
        Empty = "empty",
        Any = "any",
        Absent = "absent",
    }
}

/// A dotted path into a body. The empty one is the body itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Key>);

/// One part of a [`Path`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Key {
    /// An object's key or an array's index.
    Named(String),
    /// `*`: each item of an array.
    Each,
}

/// A phrase that changes how a `json` block matches.
#[derive(Debug, Clone)]
pub(super) enum Modifier {
    /// With no path: the arrays that stand in no other array.
    AnyOrder(Option<Path>),
    OtherItems(Option<Path>),
    /// With the number of keys, where the phrase gives it.
    NoOtherKeys(Option<usize>),
}

impl Path {
    /// Reads `data.0.id`, `data[0].id` or `data.*.id`.
    pub fn new(text: &str) -> Self {
        let text = if text == "$" { "" } else { text.strip_prefix("$.").unwrap_or(text) };
        let keys = text.split(['.', '[', ']']).filter(|key| !key.is_empty());
        Self(keys.map(|key| if key == "*" { Key::Each } else { Key::Named(key.into()) }).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.0.iter().map(|key| match key {
            Key::Named(name) => name,
            Key::Each => "*",
        });
        f.write_str(&keys.collect::<Vec<_>>().join("."))
    }
}

impl Pattern {
    pub(super) fn from_block(block: &Block) -> Result<Self, Diagnostic> {
        let text = &block.content;
        let node = Node::parse(text.as_str()).map_err(|error| {
            let at = error.offset.min(text.as_str().len().saturating_sub(1));
            let span =
                if text.as_str().is_empty() { block.fence } else { text.span_at(at..at + 1) };
            Diagnostic::new(span, format!("the `json` block is not JSON: {}", error.message))
                .help("leave out what is not checked, and put a `<name>` in double quotes")
        })?;
        Self::from_node(node, &|part| text.span_of(part))
    }

    /// A phrase's value: JSON where it reads as JSON, else text. "Is" leaves no room for other keys.
    pub(super) fn from_value(text: &str, span: Span) -> Self {
        let json = Node::parse(text).ok().and_then(|node| Self::from_node(node, &|_| span).ok());
        let mut pattern = json.unwrap_or_else(|| Self::from_template(Template::new(text), span));
        pattern.modify(&Modifier::NoOtherKeys(None));
        pattern
    }

    pub(super) fn from_template(template: Template, span: Span) -> Self {
        let shape = match template.as_name() {
            Some(name) => match name.parse::<Type>() {
                Ok(kind) if kind.as_str() == name => Shape::Type(kind),
                _ => Shape::Name(name.to_owned()),
            },
            None => Shape::Text(template),
        };
        Self { shape, span }
    }

    fn from_node(node: Node<'_>, span_of: &dyn Fn(&str) -> Span) -> Result<Self, Diagnostic> {
        let raw = node.raw();
        let shape = match node.shape() {
            json::Shape::String(_) => {
                return Ok(Self::from_template(Template::from_json_string(raw), span_of(raw)));
            }
            json::Shape::Array(items) => Shape::Array {
                items: items
                    .into_iter()
                    .map(|i| Self::from_node(i, span_of))
                    .collect::<Result<_, _>>()?,
                any_order: false,
                other_items: false,
            },
            json::Shape::Object(written) => {
                let mut seen = HashSet::with_capacity(written.len());
                let mut members = Vec::with_capacity(written.len());
                for (key, value) in written {
                    if !seen.insert(key.text()) {
                        let message = format!("the key {} appears twice", key.raw());
                        return Err(Diagnostic::new(span_of(key.raw()), message).help("keep one"));
                    }
                    members.push((
                        Template::from_json_string(key.raw()),
                        Self::from_node(value, span_of)?,
                    ));
                }
                Shape::Object { members, other_keys: true }
            }
            _ => return Ok(Self { shape: Shape::Literal(node.to_json()), span: span_of(raw) }),
        };
        Ok(Self { shape, span: span_of(&raw[..1]) })
    }

    /// Each whole `"<name>"` that is no built-in type, in the order written.
    pub fn names(&self) -> Vec<(&str, Span)> {
        let mut names = Vec::new();
        self.gather_names(&mut names);
        names
    }

    fn gather_names<'a>(&'a self, names: &mut Vec<(&'a str, Span)>) {
        match &self.shape {
            Shape::Name(name) => names.push((name, self.span)),
            Shape::Array { items, .. } => items.iter().for_each(|item| item.gather_names(names)),
            Shape::Object { members, .. } => members.iter().for_each(|m| m.1.gather_names(names)),
            Shape::Literal(_) | Shape::Text(_) | Shape::Type(_) => {}
        }
    }

    /// Whether the modifier found anything to change.
    pub(super) fn modify(&mut self, modifier: &Modifier) -> bool {
        let path = match modifier {
            Modifier::AnyOrder(path) | Modifier::OtherItems(path) => path.as_ref(),
            Modifier::NoOtherKeys(_) => None,
        };
        self.modify_at(modifier, path.map(|path| path.0.as_slice()))
    }

    fn modify_at(&mut self, modifier: &Modifier, path: Option<&[Key]>) -> bool {
        let mut changed = false;
        match (&mut self.shape, modifier, path) {
            (Shape::Array { any_order: flag, .. }, Modifier::AnyOrder(_), None | Some([]))
            | (Shape::Array { other_items: flag, .. }, Modifier::OtherItems(_), None | Some([])) => {
                (*flag, changed) = (true, true);
            }
            (Shape::Array { items, .. }, ..) => {
                for (index, item) in items.iter_mut().enumerate() {
                    changed |= item.modify_below(modifier, path, &index.to_string());
                }
            }
            (Shape::Object { members, other_keys }, ..) => {
                if let Modifier::NoOtherKeys(_) = modifier {
                    (*other_keys, changed) = (false, true);
                }
                for (key, member) in members {
                    changed |= member.modify_below(modifier, path, &key.to_string());
                }
            }
            _ => {}
        }
        changed
    }

    fn modify_below(&mut self, modifier: &Modifier, path: Option<&[Key]>, own_key: &str) -> bool {
        match path {
            None => self.modify_at(modifier, None),
            Some([Key::Named(key), ..]) if key != own_key => false,
            Some([_, rest @ ..]) => self.modify_at(modifier, Some(rest)),
            Some([]) => false,
        }
    }
}

/// The pattern as JSON on one line.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |parts: Vec<String>| parts.join(", ");
        match &self.shape {
            Shape::Literal(value) => write!(f, "{value:?}"),
            Shape::Text(text) => f.write_str(&json::quote(&text.to_string())),
            Shape::Type(kind) => write!(f, "<{kind}>"),
            Shape::Name(name) => write!(f, "<{name}>"),
            Shape::Array { items, .. } => {
                write!(f, "[{}]", list(items.iter().map(Self::to_string).collect()))
            }
            Shape::Object { members, .. } => {
                let member = |(key, value): &(Template, Self)| format!("\"{key}\": {value}");
                write!(f, "{{{}}}", list(members.iter().map(member).collect()))
            }
        }
    }
}
