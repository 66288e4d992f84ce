//! A value under its path. Asking for the wrong thing notes a problem, and reading goes on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};
use runbook_core::keywords::Keyword;
use runbook_core::spelling::suggest;

use super::tree::{Node, Value};

#[derive(Clone)]
pub(crate) struct Field<'a> {
    path: String,
    /// Its key, or itself in a list.
    pub(crate) key: Span,
    /// `None` if the key is missing.
    node: Option<&'a Node>,
    /// Whether what holds it is missing or wrong, which has been said.
    is_moot: bool,
    problems: &'a RefCell<Vec<Diagnostic>>,
}

/// A mapping whose keys are known.
pub(crate) struct Section<'a> {
    field: Field<'a>,
    members: Option<HashMap<String, (Span, &'a Node)>>,
}

impl<'a> Field<'a> {
    pub(super) fn top(node: &'a Node, problems: &'a RefCell<Vec<Diagnostic>>) -> Self {
        Self {
            path: String::new(),
            key: Span::default(),
            node: Some(node),
            is_moot: false,
            problems,
        }
    }

    fn value(&self) -> Option<&'a Value<Node>> {
        self.node.map(|node| &node.value).filter(|value| match value {
            Value::Nothing => false,
            Value::Text(text) => !text.trim().is_empty(),
            _ => true,
        })
    }

    pub(crate) fn is_set(&self) -> bool {
        self.value().is_some()
    }

    /// The value if it is a scalar, else its key.
    pub(crate) fn span(&self) -> Span {
        self.node
            .filter(|_| matches!(self.value(), Some(Value::Text(_))))
            .map_or(self.key, |node| node.span)
    }

    fn label(&self) -> String {
        if self.path.is_empty() { "the file".into() } else { format!("`{}`", self.path) }
    }

    /// `what` completes a sentence that starts with the field's name.
    pub(crate) fn problem(&self, what: impl Display) {
        self.report(Diagnostic::new(self.span(), format!("{} {what}", self.label())));
    }

    pub(crate) fn report(&self, problem: Diagnostic) {
        self.problems.borrow_mut().push(problem);
    }

    pub(crate) fn required(self) -> Self {
        if !self.is_set() && !self.is_moot {
            self.problem(if self.node.is_some() { "is empty" } else { "is missing" });
        }
        self
    }

    /// `keys` are all that it may have.
    pub(crate) fn section(self, keys: &[&str]) -> Section<'a> {
        let section = self.open_section();
        for (key, (span, _)) in
            section.members.iter().flatten().filter(|(key, _)| !keys.contains(&key.as_str()))
        {
            let message = format!("{} has no key `{key}`", section.field.label());
            section
                .field
                .report(Diagnostic::new(*span, message).help(suggest(key, keys.iter().copied())));
        }
        section
    }

    /// A mapping that may also have keys which are not ours. Letter case does not matter.
    pub(crate) fn open_section(self) -> Section<'a> {
        let Some(Value::Map(written)) = self.value() else {
            self.value().inspect(|_| self.problem("must be a mapping of `key: value` lines"));
            return Section { field: self, members: None };
        };
        let mut members = HashMap::new();
        for (key, value) in written {
            let name = if let Value::Text(name) = &key.value {
                name.trim().to_lowercase()
            } else {
                String::new()
            };
            if members.insert(name.clone(), (key.span, value)).is_some() {
                self.report(Diagnostic::new(
                    key.span,
                    format!("{} has `{name}` twice", self.label()),
                ));
            }
        }
        Section { field: self, members: Some(members) }
    }

    /// One value alone is a list of one.
    pub(crate) fn items(&self) -> Vec<Self> {
        match self.value() {
            Some(Value::List(items)) => {
                let item =
                    |node: &'a Node| Self { key: node.span, node: Some(node), ..self.clone() };
                items.iter().map(|node| item(node).required()).collect()
            }
            Some(_) => vec![self.clone()],
            None => Vec::new(),
        }
    }

    pub(crate) fn is_mapping(&self) -> bool {
        matches!(self.value(), Some(Value::Map(_)))
    }

    pub(crate) fn text(&self) -> Option<String> {
        match self.value()? {
            Value::Text(text) => Some(text.trim().to_owned()),
            _ => {
                self.problem("must be a text; quote one that holds `: ` or starts with a bracket");
                None
            }
        }
    }

    /// A text that other places refer to. Two names in one text would match neither.
    pub(crate) fn name(&self) -> Option<Spanned<String>> {
        let name = self.text()?;
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/".contains(c)) {
            let message = format!("{} has {name:?}, which is not one name", self.label());
            let help = "a name has letters, digits and `_-.:/`; write several as `[a, b]`";
            self.report(Diagnostic::new(self.span(), message).help(help));
            return None;
        }
        Some(Spanned::new(name, self.span()))
    }

    pub(crate) fn names(&self) -> Vec<Spanned<String>> {
        self.items().iter().filter_map(Self::name).collect()
    }

    pub(crate) fn flag(&self) -> Option<bool> {
        match &*self.text()?.to_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            other => {
                self.problem(format_args!("must be true or false, not {other:?}"));
                None
            }
        }
    }

    pub(crate) fn keyword<K: Keyword>(&self) -> Option<K> {
        let word = self.text()?;
        let unknown = |help| {
            self.report(
                Diagnostic::new(self.span(), format!("{} cannot be {word:?}", self.label()))
                    .help(help),
            )
        };
        word.parse().map_err(unknown).ok()
    }
}

impl<'a> Section<'a> {
    pub(crate) fn get(&self, key: &str) -> Field<'a> {
        let member = self.members.as_ref().and_then(|members| members.get(key));
        Field {
            path: if self.field.path.is_empty() {
                key.to_owned()
            } else {
                format!("{}.{key}", self.field.path)
            },
            key: member.map_or(self.field.key, |member| member.0),
            node: member.map(|member| member.1),
            is_moot: self.members.is_none(),
            problems: self.field.problems,
        }
    }

    pub(crate) fn required(&self, key: &str) -> Field<'a> {
        self.get(key).required()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().flatten().map(|(key, _)| key.as_str())
    }
}
