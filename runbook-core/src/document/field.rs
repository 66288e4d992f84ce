//! Typed values from a document.

use std::fmt::Display;

use super::{Dialect, Document, Entry, Node, Problems, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::json::Json;
use crate::keywords::Keyword;
use crate::spelling::{near_miss, suggest};

/// A value of a document, under its dotted path.
///
/// Asking for the wrong type reports a problem and gives nothing, so that reading goes on. A field
/// whose key is missing or null gives nothing too, and reports only through [`Field::require`].
#[derive(Clone)]
pub struct Field<'a> {
    path: String,
    /// `None` for the top, for an item of a list, and for a missing key.
    entry: Option<&'a Entry>,
    node: Option<&'a Node>,
    key_span: Span,
    document: &'a Document<'a>,
    problems: &'a Problems,
}

/// Finding fields.
impl<'a> Field<'a> {
    /// The outermost value. It and all fields below it report to `problems`.
    pub fn top(document: &'a Document<'a>, problems: &'a Problems) -> Self {
        let (node, key_span) = (Some(&document.root), document.opening);
        Self { path: String::new(), entry: None, node, key_span, document, problems }
    }

    /// The same field, reporting to another list.
    pub fn reporting_to(&self, problems: &'a Problems) -> Self {
        Self { problems, ..self.clone() }
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Self {
        let mut found = None;
        for entry in self.map_entries() {
            if !self.is_same_key(&entry.key, key) {
                continue;
            }
            // Unknown keys may be ignored, so a near spelling would be lost in silence.
            if self.is_json() && entry.key != key {
                self.child(&entry.key, Some(entry))
                    .problem(format_args!("must be spelled `{key}`"));
            }
            found = found.or(Some(entry));
        }
        let mut field = self.child(key, found);
        if !field.is_set() {
            field.node = None;
        }
        field
    }

    /// The value under `key`, which must be set if this field is.
    pub fn require(&self, key: &str) -> Self {
        let field = self.get(key);
        if self.is_map() && !field.is_set() {
            match (self.document.dialect, field.entry) {
                (Dialect::Json, _) => self.problem(format_args!("needs the key `{key}`")),
                (Dialect::Yaml, Some(_)) => field.problem("is empty"),
                (Dialect::Yaml, None) => field.problem("is missing"),
            }
        }
        field
    }

    /// Refuses every key but `known`, and gives this field again.
    pub fn only(&self, known: &[&str]) -> Self {
        for unknown in self.unknown_entries(known) {
            let message = match self.document.dialect {
                Dialect::Json => unknown.diagnostic("is not a setting"),
                Dialect::Yaml => {
                    let message = format!("{} has no key `{}`", self.label(), unknown.key());
                    Diagnostic::new(unknown.key_span, message)
                }
            };
            self.report(message.help(suggest(unknown.key(), known.iter().copied())));
        }
        self.clone()
    }

    /// The entries of a map whose keys are not among `known`.
    pub fn unknown_entries(&self, known: &[&str]) -> Vec<Self> {
        let mut unknown = Vec::new();
        for entry in self.map_entries() {
            if !known.iter().any(|key| self.is_same_key(&entry.key, key)) {
                unknown.push(self.child(&entry.key, Some(entry)));
            }
        }
        unknown
    }

    /// The entries of a map, in file order.
    pub fn entries(&self) -> Vec<Self> {
        self.map_entries().iter().map(|entry| self.child(&entry.key, Some(entry))).collect()
    }

    /// The items of a list. They have the list's path.
    pub fn items(&self) -> Vec<Self> {
        match self.value() {
            None => Vec::new(),
            Some(Value::List(items)) => {
                let item = |node: &'a Node| Self {
                    entry: None,
                    node: Some(node),
                    key_span: node.span,
                    ..self.clone()
                };
                items.iter().map(item).collect()
            }
            Some(_) if self.is_json() => {
                self.problem("must be a list");
                Vec::new()
            }
            Some(_) => vec![self.clone()],
        }
    }

    fn map_entries(&self) -> &'a [Entry] {
        let Some(Value::Map(entries)) = self.value() else {
            self.wrong_type(match self.document.dialect {
                Dialect::Json => "must be an object",
                Dialect::Yaml => "must be a mapping of `key: value` lines",
            });
            return &[];
        };
        for entry in entries {
            if entry.is_repeat && self.is_json() {
                self.child(&entry.key, Some(entry)).problem("appears twice");
            } else if entry.is_repeat {
                let message = format!("{} has `{}` twice", self.label(), entry.key);
                self.report(Diagnostic::new(entry.key_span, message));
            }
        }
        entries
    }

    fn child(&self, key: &str, entry: Option<&'a Entry>) -> Self {
        let key = entry.filter(|_| self.is_json()).map_or(key, |entry| &entry.key);
        Self {
            path: if self.path.is_empty() { key.into() } else { format!("{}.{key}", self.path) },
            entry,
            node: entry.map(|entry| &entry.node),
            key_span: entry.map_or(self.key_span, |entry| entry.key_span),
            ..*self
        }
    }

    fn is_same_key(&self, written: &str, key: &str) -> bool {
        key.eq_ignore_ascii_case(if self.is_json() { written.trim() } else { written })
    }

    fn is_json(&self) -> bool {
        matches!(self.document.dialect, Dialect::Json)
    }
}

/// Looking at a field. None of these reports a problem.
impl<'a> Field<'a> {
    /// The key as it was written. Empty unless the field is an entry of a map.
    pub fn key(&self) -> &'a str {
        self.entry.map_or("", |entry| &entry.key)
    }

    /// The value, of whatever type.
    pub fn value(&self) -> Option<&'a Value> {
        self.node.map(|node| &node.value)
    }

    /// Whether there is a value other than null.
    pub fn is_set(&self) -> bool {
        !matches!(self.value(), None | Some(Value::Null))
    }

    /// Whether the value is a map.
    pub fn is_map(&self) -> bool {
        matches!(self.value(), Some(Value::Map(_)))
    }

    /// Whether the value is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.value(), Some(Value::List(_)))
    }

    /// The value, if it is text. YAML text comes trimmed.
    pub fn as_text(&self) -> Option<&'a str> {
        match self.value()? {
            Value::Text(text) if self.is_json() => Some(text),
            Value::Text(text) => Some(text.trim()),
            _ => None,
        }
    }

    /// The value, of whatever type, in a JSON document.
    pub fn json(&self) -> Option<Json> {
        Json::parse(self.written()?).ok()
    }

    /// Where the key stands, or the parent's key if this one is missing.
    pub fn key_span(&self) -> Span {
        self.key_span
    }

    /// Where the value stands, or else [`Field::key_span`].
    pub fn span(&self) -> Span {
        self.node.map_or(self.key_span, |node| node.span)
    }

    /// From the key to the end of the value, even a null one. `None` if the key is missing.
    pub fn entry_span(&self) -> Option<Span> {
        self.entry.map(|entry| entry.key_span.to(entry.node.span))
    }

    fn written(&self) -> Option<&'a str> {
        self.document.source.text.get(self.node?.span.range())
    }
}

/// Reading values. Each of these reports a value of another type.
impl<'a> Field<'a> {
    /// Text.
    pub fn text(&self) -> Option<&'a str> {
        let text = self.as_text();
        if text.is_none() {
            self.wrong_type(match self.document.dialect {
                Dialect::Json => "must be a string",
                Dialect::Yaml => {
                    "must be a string; put it in quotes if it contains `: ` or starts with a \
                     bracket"
                }
            });
        }
        text
    }

    /// Text, copied.
    pub fn string(&self) -> Option<String> {
        self.text().map(String::from)
    }

    /// A list of texts.
    pub fn strings(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::string).collect()
    }

    /// `true` or `false`. YAML also has `yes`, `no`, `on` and `off`, in any letter case.
    pub fn bool(&self) -> Option<bool> {
        let word = if self.is_json() { self.written()? } else { self.text()? };
        match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => return Some(true),
            "false" | "no" | "off" => return Some(false),
            _ if self.is_json() => self.problem("must be true or false"),
            other => self.problem(format_args!("must be true or false, not {other:?}")),
        }
        None
    }

    /// An integer above zero.
    pub fn positive(&self) -> Option<u32> {
        let number = self.written()?.trim_end_matches(".0").parse().ok();
        if matches!(number, None | Some(0)) {
            self.wrong_type("must be a positive integer");
            return None;
        }
        number
    }

    /// One of the words of `K`, in any letter case.
    pub fn keyword<K: Keyword>(&self) -> Option<K> {
        let word = self.text()?.trim();
        if let Ok(keyword) = word.parse() {
            return Some(keyword);
        }
        let choices = K::WORDS.join(", ");
        let mut problem =
            self.diagnostic(format_args!("cannot be {word:?}; it must be one of {choices}"));
        if let Some(meant) = near_miss(word, K::WORDS.iter().copied()) {
            problem = problem.help(format!("did you mean `{meant}`?"));
        }
        self.report(problem);
        None
    }

    fn wrong_type(&self, predicate: &str) {
        match self.value() {
            None => {}
            Some(Value::Null) if !self.is_json() => self.problem("is empty"),
            Some(_) => self.problem(predicate),
        }
    }
}

/// Reporting problems. A `predicate` completes a sentence that starts with the field's path.
impl Field<'_> {
    /// Reports a problem with this field.
    pub fn problem(&self, predicate: impl Display) {
        self.report(self.diagnostic(predicate));
    }

    /// Reports a problem with this field, and its likely fix.
    pub fn problem_with_help(&self, predicate: impl Display, help: impl Into<String>) {
        self.report(self.diagnostic(predicate).help(help));
    }

    /// Reports a problem that has its own wording and span.
    pub fn report(&self, problem: Diagnostic) {
        self.problems.push(problem);
    }

    fn diagnostic(&self, predicate: impl Display) -> Diagnostic {
        // A map or a list may fill the screen, so its key stands for it.
        let span = if self.is_map() || self.is_list() {
            self.key_span
        } else if self.is_json() {
            self.key_span.to(self.span())
        } else {
            self.span()
        };
        Diagnostic::new(span, format!("{} {predicate}", self.label()))
    }

    fn label(&self) -> String {
        if self.path.is_empty() {
            "the file".into()
        } else if self.is_json() {
            self.path.clone()
        } else {
            format!("`{}`", self.path)
        }
    }
}
