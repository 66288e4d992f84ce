//! The part of a response that a phrase is about.

use http::HeaderName;
use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{Path, Segment};

use super::entry::Entry;
use super::entry::Topic::Subjects;
use crate::expression::{Expression, Language};
use crate::phrases::cursor::Cursor;
use crate::template::Template;

/// The part of a response that a phrase is about.
#[derive(Debug, Clone)]
pub enum Query {
    /// ``The `ETag` header``.
    Header(HeaderName),
    /// ``The `sid` cookie``: its value, as this reply sets it.
    Cookie(String, Escapes),
    /// ``The `next` link``: the URL of that relation in the `Link` header.
    Link(String),
    /// `The body`, as text, byte for byte.
    Body,
    /// The body as a code block can show it: with `\n` between its lines and none after the last.
    BodyLines,
    /// ``The text between `a` and `b` ``: each such stretch of the body.
    Between(String, String, Escapes),
    /// `` `data.id` ``: the values at a path of a JSON body.
    Path(KeyPath),
    /// `` `$..id` ``.
    JsonPath(Expression),
    /// `` `//order/@id` ``.
    XPath(Expression),
    /// ``The list of `$..id` ``: the values of another query, as one array.
    ListOf(Box<Query>),
}

/// Whether `%20` in a cookie, or `&amp;` in markup, is read as the character that it stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    /// It is.
    Read,
    /// It is not, since the phrase itself speaks of escapes.
    Kept,
}

/// A dotted path, in whose keys names are filled in. The empty one is the whole body.
#[derive(Debug, Clone, Default)]
pub struct KeyPath(Vec<Option<Template>>);

impl KeyPath {
    fn new(path: Path) -> Self {
        let keys = path.0.into_iter().map(|segment| match segment {
            Segment::Key(key) | Segment::WholeKey(key) => Some(Template::new(&key)),
            Segment::EachItem => None,
        });
        Self(keys.collect())
    }

    /// The same, then `*`.
    pub(super) fn each_item(mut self) -> Self {
        self.0.push(None);
        self
    }

    /// Whether it is the whole body.
    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// `None` if it ends in `*`, or is the whole body.
    pub(crate) fn last_key(&self) -> Option<&Template> {
        self.0.last()?.as_ref()
    }

    /// The path, with what `fill` gives for each key. `None` if it gives nothing for one.
    pub fn fill(&self, mut fill: impl FnMut(&Template) -> Option<String>) -> Option<Path> {
        let mut segments = Vec::with_capacity(self.0.len());
        for key in &self.0 {
            segments.push(match key {
                Some(key) => Segment::Key(fill(key)?),
                None => Segment::EachItem,
            });
        }
        Some(Path(segments))
    }
}

type Reader = fn(&mut Cursor<'_>) -> Option<Query>;

/// The first that fits wins.
pub(super) const SUBJECTS: &[(Entry, Reader)] = &[
    (
        Entry::new(
            Subjects,
            "`$.lines[?@.qty > 1].item` is `cake`.",
            "A JSONPath (RFC 9535) starts with `$.` or `$[`.",
        ),
        |cursor| expression(cursor, Language::JsonPath).map(Query::JsonPath),
    ),
    (
        Entry::new(
            Subjects,
            "`//order/@id` is `7`.",
            "An XPath 1.0, into XML or HTML. Also a function, such as `count(//line)`.",
        ),
        |cursor| expression(cursor, Language::XPath).map(Query::XPath),
    ),
    (
        Entry::new(
            Subjects,
            "The `ETag` header is `\"v1\"`.",
            "The header's whole value. If it is sent several times, the values are joined by `, `.",
        )
        .guesses("headers content type location"),
        |cursor| cursor.words("the").and_then(|()| cursor.header()).map(Query::Header),
    ),
    (
        Entry::new(Subjects, "The `theme` cookie is `dark`.", "The value that this response sets."),
        |cursor| Some(Query::Cookie(named(cursor, "cookie")?, Escapes::Read)),
    ),
    (
        Entry::new(
            Subjects,
            "The `next` link ends with `/orders/8`.",
            "The URL of that relation in the `Link` header, resolved against the request.",
        )
        .guesses("page rel"),
        |cursor| named(cursor, "link").map(Query::Link),
    ),
    (
        Entry::new(
            Subjects,
            "The body contains `paid`.",
            "The body as text, or as JSON if the check is about arrays or objects.",
        )
        .guesses("response includes says mentions"),
        |cursor| cursor.words("the body").map(|()| Query::Body),
    ),
    (
        Entry::new(
            Subjects,
            "The text between `\"status\": \"` and `\"` is `paid`.",
            "Every piece of the body between the two texts. There must be at least one.",
        ),
        |cursor| {
            cursor.words("the text between")?;
            let start = cursor.code()?;
            cursor.words("and")?;
            Some(Query::Between(start.into(), cursor.code()?.into(), Escapes::Read))
        },
    ),
    (
        Entry::new(
            Subjects,
            "The list of `lines.*.item` has no duplicates.",
            "All that a path selects, as one array. `The list` alone is a body that is an array.",
        ),
        |cursor| {
            cursor.words("the list")?;
            let path = cursor.attempt(|cursor| {
                cursor.words("of")?;
                Query::read(cursor).filter(|query| query.is_json() || query.is_nodes())
            });
            Some(path.map_or_else(Query::root, |path| Query::ListOf(Box::new(path))))
        },
    ),
    (
        Entry::new(
            Subjects,
            "`lines.0.item` is `tea`.",
            "A dotted path into JSON. `*` means every item of an array, and the array must not be empty.",
        ),
        |cursor| {
            cursor.words("the");
            Some(Query::Path(KeyPath::new(cursor.path()?)))
        },
    ),
];

fn expression(cursor: &mut Cursor<'_>, language: Language) -> Option<Expression> {
    cursor.words("the");
    let text = cursor.code().filter(|text| Language::of_path(text) == Some(language))?;
    Some(Expression::new(language, text))
}

/// ``The `sid` cookie``.
pub(super) fn named(cursor: &mut Cursor<'_>, kind: &str) -> Option<String> {
    cursor.words("the");
    let name = cursor.code()?.trim().to_owned();
    cursor.words(kind).map(|()| name)
}

impl Query {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        SUBJECTS.iter().find_map(|(_, read)| cursor.attempt(read))
    }

    /// The body as JSON.
    pub(super) fn root() -> Self {
        Self::Path(KeyPath::default())
    }

    /// Whether its values are JSON. The others are text, which has no type.
    pub fn is_json(&self) -> bool {
        match self {
            Self::Path(_) | Self::JsonPath(_) => true,
            Self::ListOf(query) => query.is_json(),
            _ => false,
        }
    }

    /// Whether it selects nodes of XML or HTML.
    pub(super) fn is_nodes(&self) -> bool {
        matches!(self, Self::XPath(_))
    }

    /// Whether it is an XPath such as `count(//li)`. Of the functions, only `id` selects nodes.
    pub(super) fn is_computed(&self) -> bool {
        let Self::XPath(path) = self else { return false };
        let path = path.to_string();
        !path.starts_with(['/', '(']) && !path.starts_with("id(")
    }

    /// Whether it needs no body.
    pub fn is_in_headers(&self) -> bool {
        matches!(self, Self::Header(_) | Self::Cookie(..) | Self::Link(_))
    }

    /// The same, with escapes left as they are.
    pub(super) fn keep_escapes(&mut self) {
        if let Self::Cookie(_, escapes) | Self::Between(_, _, escapes) = self {
            *escapes = Escapes::Kept;
        }
    }

    /// Every `<name>` in its path.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Path(path) => path.0.iter().flatten().flat_map(Template::names).collect(),
            Self::JsonPath(expression) | Self::XPath(expression) => expression.names(),
            Self::ListOf(query) => query.names(),
            _ => Vec::new(),
        }
    }

    pub(super) fn check(&self, span: Span) -> Result<(), Diagnostic> {
        match self {
            Self::JsonPath(expression) | Self::XPath(expression) => expression.check(span),
            Self::ListOf(query) => query.check(span),
            // No reply has such a cookie or relation, so its absence would always hold.
            Self::Cookie(name, _) if name.is_empty() || name.contains(['=', ';', ' ', '"']) => {
                Err(Diagnostic::new(span, format!("`{name}` is not a valid cookie name"))
                    .help("write the name alone, as in \"The `sid` cookie\""))
            }
            Self::Link(name) if name.is_empty() || name.contains(['=', ' ', '"']) => {
                Err(Diagnostic::new(span, format!("`{name}` is not a link relation"))
                    .help("write the relation alone, as in \"The `next` link\""))
            }
            _ => Ok(()),
        }
    }
}
