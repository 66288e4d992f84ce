//! Reads a JSON settings file, and gathers every problem with its place.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;

use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::json::{Json, Node, Shape};
use runbook_core::spelling;

use crate::Error;
use crate::words::{Keyword, is_kebab_case};

/// A value of the file, under its dotted path.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    path: String,
    key: String,
    key_span: Span,
    node: Node<'a>,
    source: &'a Source,
    problems: &'a RefCell<Vec<Diagnostic>>,
}

/// Hands the top of the file to `read`, and fails if that reports any problem.
pub(crate) fn read<T>(source: &Source, read: impl FnOnce(&Field<'_>) -> T) -> Result<T, Error> {
    let start = source.span(source.content()).start;
    let node = Node::parse(source.content()).map_err(|error| {
        let at = start + error.offset;
        let problem =
            Diagnostic::new(Span::new(at, at + 1), format!("not JSON: {}", error.message))
                .help("JSON has straight double quotes, no comments and no comma before a bracket");
        Error::in_file(source, &[problem])
    })?;
    let problems = RefCell::default();
    let at = source.span(node.raw()).start;
    let key_span = Span::new(at, at + 1);
    let (path, key) = (String::new(), String::new());
    let value = read(&Field { path, key, key_span, node, source, problems: &problems });
    let mut problems = problems.into_inner();
    problems.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
    problems.dedup();
    if problems.is_empty() { Ok(value) } else { Err(Error::in_file(source, &problems)) }
}

impl<'a> Field<'a> {
    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    pub(crate) fn json(&self) -> Json {
        self.node.to_json()
    }

    pub(crate) fn is_object(&self) -> bool {
        self.node.raw().starts_with('{')
    }

    pub(crate) fn problem(&self, message: impl Display) {
        self.problems.borrow_mut().push(self.diagnostic(message));
    }

    pub(crate) fn problem_with_help(&self, message: impl Display, help: impl Into<String>) {
        self.problems.borrow_mut().push(self.diagnostic(message).help(help));
    }

    fn diagnostic(&self, message: impl Display) -> Diagnostic {
        let nested = self.node.raw().starts_with(['{', '[']);
        let span = if nested {
            self.key_span
        } else {
            self.key_span.to(self.source.span(self.node.raw()))
        };
        let subject = if self.path.is_empty() { "the file" } else { &self.path };
        Diagnostic::new(span, format!("{subject} {message}"))
    }

    /// The members of an object.
    pub(crate) fn entries(&self) -> Vec<Field<'a>> {
        let Shape::Object(members) = self.node.shape() else {
            self.problem("must be an object");
            return Vec::new();
        };
        let mut seen = HashSet::new();
        let entry = |(key_node, node): (Node<'a>, Node<'a>)| {
            let key = key_node.text().into_owned();
            let dot = if self.path.is_empty() { "" } else { "." };
            let path = format!("{}{dot}{key}", self.path);
            let field =
                Field { path, key, key_span: self.source.span(key_node.raw()), node, ..*self };
            if !seen.insert(key_node.text()) {
                field.problem("appears twice");
            }
            field
        };
        members.into_iter().map(entry).collect()
    }

    /// The value under `key`, unless it is null. Unknown keys are ignored, so one that differs
    /// only in letter case or spacing would be lost in silence.
    pub(crate) fn get(&self, key: &str) -> Option<Field<'a>> {
        let alike = |entry: &Field<'_>| entry.key.trim().eq_ignore_ascii_case(key);
        let found: Vec<_> = self.entries().into_iter().filter(alike).collect();
        for misspelt in found.iter().filter(|entry| entry.key != key) {
            misspelt.problem(format_args!("must be spelled `{key}`"));
        }
        found.into_iter().next().filter(|entry| entry.node.raw() != "null")
    }

    /// The members of the object under `key`, if there is one.
    pub(crate) fn entries_of(&self, key: &str) -> Vec<Field<'a>> {
        self.get(key).map(|field| field.entries()).unwrap_or_default()
    }

    /// The items of the list under `key`, if there is one.
    pub(crate) fn items_of(&self, key: &str) -> Vec<Field<'a>> {
        self.get(key).map(|field| field.items()).unwrap_or_default()
    }

    pub(crate) fn string_of(&self, key: &str) -> Option<String> {
        self.get(key)?.string()
    }

    pub(crate) fn require(&self, key: &str) -> Option<Field<'a>> {
        let field = self.get(key);
        if field.is_none() && self.is_object() {
            self.problem(format_args!("needs the key `{key}`"));
        }
        field
    }

    /// Refuses every key but `known`.
    pub(crate) fn only(&self, known: &[&str]) {
        let is_known = |key: &str| known.iter().any(|k| k.eq_ignore_ascii_case(key.trim()));
        for unknown in self.entries().iter().filter(|entry| !is_known(&entry.key)) {
            let help = spelling::suggest(&unknown.key, known.iter().copied());
            unknown.problem_with_help("is not a setting", help);
        }
    }

    pub(crate) fn items(&self) -> Vec<Field<'a>> {
        let Shape::Array(items) = self.node.shape() else {
            self.problem("must be a list");
            return Vec::new();
        };
        let item =
            |node: Node<'a>| Field { key_span: self.source.span(node.raw()), node, ..self.clone() };
        items.into_iter().map(item).collect()
    }

    pub(crate) fn string(&self) -> Option<String> {
        self.expect(self.node.as_str().map(String::from), "must be a string")
    }

    pub(crate) fn bool(&self) -> Option<bool> {
        self.expect(self.node.raw().parse().ok(), "must be true or false")
    }

    pub(crate) fn positive(&self) -> Option<u32> {
        let number = self.node.raw().trim_end_matches(".0").parse().ok();
        self.expect(number.filter(|&number| number > 0), "must be a positive integer")
    }

    pub(crate) fn keyword<K: Keyword>(&self) -> Option<K> {
        let word = self.string()?.trim().parse().ok();
        self.expect(word, &format!("must be one of {}", K::WORDS.join(", ")))
    }

    /// The key, which must be fit to name a role, case, context or viewport.
    pub(crate) fn name(&self) -> &str {
        if !is_kebab_case(&self.key) {
            self.problem_with_help("is not a valid name", "use only a-z, 0-9 and `-`");
        }
        &self.key
    }

    fn expect<T>(&self, value: Option<T>, message: &str) -> Option<T> {
        if value.is_none() {
            self.problem(message);
        }
        value
    }
}
