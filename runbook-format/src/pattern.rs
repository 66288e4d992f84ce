//! A `json` block as the thing that a reply is held against.

use std::collections::HashSet;
use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{self, Json, Node, Path, Segment, after_key};
use runbook_core::keywords::Keyword;

use crate::foreign_syntax::{refuse_double_braces, refuse_in_path};
use crate::ruled_out::refuse_in_key;
use crate::syntax::Block;
use crate::template::Template;

/// The names that every pass has.
pub const BUILT_IN_NAMES: [&str; 3] = ["role", "case", "unique"];

/// Whether `name` means something already, as a value or as a type.
pub fn is_built_in(name: &str) -> bool {
    BUILT_IN_NAMES.contains(&name) || Type::WORDS.contains(&name) || alternatives(name).is_some()
}

/// The parts of a name such as `string or null`. Without `null`, all must be built-in types.
fn alternatives(name: &str) -> Option<Vec<&str>> {
    if !name.split(' ').any(|word| word == "or") {
        return None;
    }
    let parts: Vec<&str> = name.split(" or ").collect();
    let are_types = parts.contains(&"null") || parts.iter().all(|it| Type::WORDS.contains(it));
    (parts.len() > 1 && are_types).then_some(parts)
}

/// What one JSON value must be.
#[derive(Debug, Clone)]
pub struct Pattern {
    /// What it asks for.
    pub kind: PatternKind,
    /// Where it stands. For an array or an object, that is its opening bracket.
    pub span: Span,
}

/// The kinds of [`Pattern`].
#[derive(Debug, Clone)]
pub enum PatternKind {
    /// `null`, a boolean or a number.
    Literal(Json),
    /// A string, in which bound names are filled in.
    Text(Template),
    /// A built-in type, such as `"<uuid>"`.
    Type(Type),
    /// A value that is bound, or is captured here, or one of the project's own types.
    Name(String),
    /// Any of these, as in `"<string or null>"`. None of them captures.
    OneOf(Vec<Pattern>),
    /// `[…]`.
    Array(ArrayPattern),
    /// `{…}`.
    Object(ObjectPattern),
}

/// What an array must hold.
#[derive(Debug, Clone)]
pub struct ArrayPattern {
    /// In the order written.
    pub items: Vec<Pattern>,
    /// Whether the order does not matter.
    pub any_order: bool,
    /// Whether the array may hold other items too.
    pub other_items: bool,
}

/// What an object must hold.
#[derive(Debug, Clone)]
pub struct ObjectPattern {
    /// Each key and its value, in the order written.
    pub members: Vec<(Template, Pattern)>,
    /// Whether the object may hold other keys too.
    pub other_keys: bool,
}

runbook_core::keywords! {
    /// The built-in types.
    pub Type {
        /// 8-4-4-4-12 hex digits.
        Uuid = "uuid",
        /// A real date, with or without a time.
        Iso8601 = "ISO 8601",
        /// A number with no fraction.
        Integer = "integer",
        /// Any number.
        Number = "number",
        /// Any string.
        String = "string",
        /// `true` or `false`.
        Boolean = "boolean",
        /// Any array.
        Array = "array",
        /// Any object.
        Object = "object",
        /// `""`, `[]` or `{}`.
        Empty = "empty",
        /// A string, an array or an object with something in it.
        NotEmpty = "not empty",
        /// Any value but `null`.
        NotNull = "not null",
        /// Any value, `null` too.
        Any = "any",
        /// No such key.
        Absent = "absent",
    }
}

/// A phrase that changes how a `json` block matches.
#[derive(Debug, Clone)]
pub(crate) enum Modifier {
    /// With no path, it applies to the outermost arrays.
    AnyOrder(Option<Path>),
    OtherItems(Option<Path>),
    /// With the number of keys, where the phrase gives it.
    NoOtherKeys(Option<usize>),
}

fn type_or_name(name: &str) -> PatternKind {
    match name.parse::<Type>() {
        Ok(built_in) if built_in.as_str() == name => PatternKind::Type(built_in),
        _ => PatternKind::Name(name.to_owned()),
    }
}

impl ArrayPattern {
    /// Whether an item has to be looked for, because its index is not known.
    pub fn is_searched(&self) -> bool {
        self.any_order || self.other_items
    }
}

impl Pattern {
    pub(crate) fn from_block(block: &Block) -> Result<Self, Diagnostic> {
        let text = &block.content;
        let node = Node::parse(text.as_str()).map_err(|error| {
            let at = error.offset.min(text.as_str().len().saturating_sub(1));
            let span =
                if text.as_str().is_empty() { block.fence } else { text.span_at(at..at + 1) };
            Diagnostic::new(span, format!("the `json` block is not JSON: {}", error.message))
                .help("leave out what is not checked, and put a `<name>` in double quotes")
        })?;
        refuse_double_braces(text.as_str(), |part| text.span_of(part))?;
        let pattern = Self::from_node(node, &|part| text.span_of(part))?;
        pattern.refuse_foreign_paths()?;
        Ok(pattern)
    }

    /// Refuses `"$..hash": "<absent>"`, which as a key would be missing from any reply.
    fn refuse_foreign_paths(&self) -> Result<(), Diagnostic> {
        let mut result = Ok(());
        self.walk(&mut |pattern| {
            let PatternKind::Object(object) = &pattern.kind else { return };
            for (key, value) in object.members.iter().filter(|member| member.1.is_absent()) {
                let key = key.to_string();
                if result.is_ok()
                    && (key.starts_with("$.") || key.contains("..") || key.contains("[?"))
                {
                    result = refuse_in_path(&key, value.span);
                }
                if result.is_ok() {
                    result = refuse_in_key(&key, value.span);
                }
            }
        });
        result
    }

    /// Refuses a `{}` that would fit any object, since many mean an empty one by it.
    pub(crate) fn refuse_empty_objects(&self) -> Result<(), Diagnostic> {
        let mut first = None;
        self.walk(&mut |pattern| {
            if matches!(&pattern.kind, PatternKind::Object(object) if object.members.is_empty() && object.other_keys) {
                first.get_or_insert(pattern.span);
            }
        });
        let Some(span) = first else { return Ok(()) };
        Err(Diagnostic::new(span, "`{}` could mean an empty object, or any object")
            .help("write \"<empty>\" for the first, and \"<object>\" for the second"))
    }

    /// JSON that matches as a `json` block does. Each part of it stands at `span`.
    pub fn from_json(node: Node<'_>, span: Span) -> Option<Self> {
        Self::from_node(node, &|_| span).ok()
    }

    /// A phrase's value: JSON where it reads as JSON, else text. "Is" leaves no room for other keys.
    pub(crate) fn from_value(text: &str, span: Span) -> Self {
        let json = Node::parse(text).ok().and_then(|node| Self::from_node(node, &|_| span).ok());
        let mut pattern =
            json.unwrap_or_else(|| Self::from_template(Template::with_escapes(text), span));
        pattern.modify(&Modifier::NoOtherKeys(None));
        pattern
    }

    pub(crate) fn from_template(template: Template, span: Span) -> Self {
        let kind = match template.as_name() {
            Some(name) => match alternatives(name) {
                Some(parts) => {
                    PatternKind::OneOf(parts.iter().map(|it| Self::alternative(it, span)).collect())
                }
                None => type_or_name(name),
            },
            None => PatternKind::Text(template),
        };
        Self { kind, span }
    }

    fn alternative(name: &str, span: Span) -> Self {
        let kind =
            if name == "null" { PatternKind::Literal(Json::null()) } else { type_or_name(name) };
        Self { kind, span }
    }

    fn from_node(node: Node<'_>, span_of: &dyn Fn(&str) -> Span) -> Result<Self, Diagnostic> {
        let raw = node.raw();
        let kind = match node.shape() {
            json::Shape::String(_) => {
                return Ok(Self::from_template(Template::from_json_string(raw), span_of(raw)));
            }
            json::Shape::Array(written) => {
                let mut items = Vec::with_capacity(written.len());
                for item in written {
                    items.push(Self::from_node(item, span_of)?);
                }
                PatternKind::Array(ArrayPattern { items, any_order: false, other_items: false })
            }
            json::Shape::Object(written) => {
                let mut seen = HashSet::with_capacity(written.len());
                let mut members = Vec::with_capacity(written.len());
                for (key, value) in written {
                    if !seen.insert(key.text()) {
                        let message = format!("the key {} appears twice", key.raw());
                        return Err(Diagnostic::new(span_of(key.raw()), message).help("keep one"));
                    }
                    let key = Template::from_json_string(key.raw());
                    members.push((key, Self::from_node(value, span_of)?));
                }
                PatternKind::Object(ObjectPattern { members, other_keys: true })
            }
            _ => {
                return Ok(Self { kind: PatternKind::Literal(node.to_json()), span: span_of(raw) });
            }
        };
        Ok(Self { kind, span: span_of(&raw[..1]) })
    }

    /// How many of its arrays stand in no other.
    pub(crate) fn outermost_arrays(&self) -> usize {
        match &self.kind {
            PatternKind::Array(_) => 1,
            PatternKind::Object(object) => {
                object.members.iter().map(|(_, value)| value.outermost_arrays()).sum()
            }
            _ => 0,
        }
    }

    /// Whether it has a `[]` that may hold other items, and so fits any array.
    pub(crate) fn has_open_empty_array(&self) -> bool {
        let mut found = false;
        self.walk(&mut |pattern| {
            if let PatternKind::Array(array) = &pattern.kind {
                found |= array.other_items && array.items.is_empty();
            }
        });
        found
    }

    /// Whether it is `<absent>`.
    pub fn is_absent(&self) -> bool {
        matches!(self.kind, PatternKind::Type(Type::Absent))
    }

    /// Whether its key may be missing, as for `<absent or null>`.
    pub fn allows_absence(&self) -> bool {
        match &self.kind {
            PatternKind::OneOf(choices) => choices.iter().any(Self::is_absent),
            _ => self.is_absent(),
        }
    }

    /// Calls `visit` for this pattern and each one inside it, in the order written.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            PatternKind::Array(array) => array.items.iter().for_each(|item| item.walk(visit)),
            PatternKind::Object(object) => {
                object.members.iter().for_each(|(_, value)| value.walk(visit))
            }
            _ => {}
        }
    }

    /// The names that could capture a value: each whole `"<name>"` that is no built-in type.
    pub fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names = Vec::new();
        self.walk(&mut |pattern| {
            if let PatternKind::Name(name) = &pattern.kind {
                names.push((name.as_str(), pattern.span));
            }
        });
        names
    }

    /// Every name, also in a key or in a longer string.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.walk(&mut |pattern| match &pattern.kind {
            PatternKind::Name(name) => names.push(name.as_str()),
            PatternKind::Text(text) => names.extend(text.names()),
            PatternKind::OneOf(choices) => names.extend(choices.iter().flat_map(Self::names)),
            PatternKind::Object(object) => {
                names.extend(object.members.iter().flat_map(|(key, _)| key.names()))
            }
            _ => {}
        });
        names
    }

    /// The same, with room for other keys and items at every depth.
    #[must_use]
    pub fn loosened(&self) -> Self {
        let kind = match &self.kind {
            PatternKind::Array(array) => PatternKind::Array(ArrayPattern {
                items: array.items.iter().map(Self::loosened).collect(),
                any_order: true,
                other_items: true,
            }),
            PatternKind::Object(object) => {
                let present = object.members.iter().filter(|(_, value)| !value.is_absent());
                let members = present.map(|(key, value)| (key.clone(), value.loosened())).collect();
                PatternKind::Object(ObjectPattern { members, other_keys: true })
            }
            other => other.clone(),
        };
        Self { kind, span: self.span }
    }

    /// Applies the modifier, and says whether it found anything to change.
    pub(crate) fn modify(&mut self, modifier: &Modifier) -> bool {
        let path = match modifier {
            Modifier::AnyOrder(path) | Modifier::OtherItems(path) => path.as_ref(),
            Modifier::NoOtherKeys(_) => None,
        };
        self.modify_at(modifier, path.map(|path| path.0.as_slice()))
    }

    fn modify_at(&mut self, modifier: &Modifier, path: Option<&[Segment]>) -> bool {
        let is_target = path.is_none_or(<[Segment]>::is_empty);
        let mut changed = false;
        match (&mut self.kind, modifier) {
            (PatternKind::Array(array), Modifier::AnyOrder(_)) if is_target => {
                (array.any_order, changed) = (true, true);
            }
            (PatternKind::Array(array), Modifier::OtherItems(_)) if is_target => {
                (array.other_items, changed) = (true, true);
            }
            (PatternKind::Array(array), _) => {
                for (index, item) in array.items.iter_mut().enumerate() {
                    changed |= item.modify_child(modifier, path, &index.to_string());
                }
            }
            (PatternKind::Object(object), _) => {
                if let Modifier::NoOtherKeys(_) = modifier {
                    (object.other_keys, changed) = (false, true);
                }
                for (key, value) in &mut object.members {
                    changed |= value.modify_child(modifier, path, &key.to_string());
                }
            }
            _ => {}
        }
        changed
    }

    /// `path` starts at the parent, under whose `key` this pattern stands.
    fn modify_child(&mut self, modifier: &Modifier, path: Option<&[Segment]>, key: &str) -> bool {
        match path {
            None => self.modify_at(modifier, None),
            Some([Segment::EachItem, rest @ ..]) => self.modify_at(modifier, Some(rest)),
            Some(path) => {
                after_key(path, key).is_some_and(|rest| self.modify_at(modifier, Some(rest)))
            }
        }
    }
}

/// The pattern as JSON on one line.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            PatternKind::Literal(value) => write!(f, "{value:?}"),
            PatternKind::Text(text) => f.write_str(&json::quote(&text.to_string())),
            PatternKind::Type(built_in) => write!(f, "<{built_in}>"),
            PatternKind::Name(name) => write!(f, "<{name}>"),
            PatternKind::OneOf(choices) => {
                f.write_str(&choices.iter().map(Self::to_string).collect::<Vec<_>>().join(" or "))
            }
            PatternKind::Array(array) => {
                let items: Vec<_> = array.items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            PatternKind::Object(object) => {
                let member = |(key, value): &(Template, Self)| format!("\"{key}\": {value}");
                let members: Vec<_> = object.members.iter().map(member).collect();
                write!(f, "{{{}}}", members.join(", "))
            }
        }
    }
}
