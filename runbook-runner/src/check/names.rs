//! What each `<name>` means to the matcher.

use std::collections::BTreeMap;

use runbook_core::json::Json;

/// A project's own type: says whether a value fits. It also gets the content of a string.
pub type CustomType = fn(Option<&str>, &Json) -> bool;

/// What a `<name>` in a check means.
#[derive(Debug, Clone)]
pub enum Meaning {
    /// The reply must have this value there.
    Value(Json),
    /// The name takes the value that the reply has there.
    Capture,
    /// The reply must have a value of this type there.
    Type(CustomType),
    /// The name should have a value, but has none.
    Missing,
}

/// The names of some checks. One that is not listed has no value, and inside a longer text it is
/// plain text, as `<b>` is.
#[derive(Debug, Clone, Default)]
pub struct Names(BTreeMap<String, Meaning>);

impl Names {
    /// Says what `name` means.
    pub fn insert(&mut self, name: &str, meaning: Meaning) {
        self.0.insert(name.to_owned(), meaning);
    }

    /// What `name` means.
    pub fn get(&self, name: &str) -> Option<&Meaning> {
        self.0.get(name)
    }

    /// Whether matching may call a [`CustomType`].
    pub(crate) fn has_custom_types(&self) -> bool {
        self.0.values().any(|meaning| matches!(meaning, Meaning::Type(_)))
    }

    pub(super) fn has_captures(&self) -> bool {
        self.0.values().any(|meaning| matches!(meaning, Meaning::Capture))
    }
}

impl<'a> FromIterator<(&'a str, Meaning)> for Names {
    fn from_iter<I: IntoIterator<Item = (&'a str, Meaning)>>(names: I) -> Self {
        Self(names.into_iter().map(|(name, meaning)| (name.to_owned(), meaning)).collect())
    }
}
