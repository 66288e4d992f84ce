//! The result of checking a unit's output.

use std::fmt;

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use serde::{Deserialize, Serialize};

const SHOWN_ITEMS: usize = 10;
const ITEM_BYTES: usize = 300;

/// What one check of an output found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Check {
    /// What should hold.
    pub name: String,
    /// Whether it does.
    pub passed: bool,
    /// Why not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The items at fault, each as JSON.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offending: Vec<String>,
}

impl Check {
    /// A check that has `passed`, or not.
    pub fn new(name: impl Into<String>, passed: bool) -> Self {
        Self { name: name.into(), passed, reason: None, offending: Vec::new() }
    }

    /// Passes if there is no `offending` item.
    pub fn none(name: impl Into<String>, offending: impl IntoIterator<Item: Serialize>) -> Self {
        let check = Self::new(name, true).offending(offending);
        Self { passed: check.offending.is_empty(), ..check }
    }

    /// Explains a failure.
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }

    /// Shows the items at fault.
    pub fn offending(self, items: impl IntoIterator<Item: Serialize>) -> Self {
        let text = |item| Json::of(item).map_or_else(|why| why.message, |json| format!("{json:?}"));
        Self { offending: items.into_iter().map(text).collect(), ..self }
    }

    pub(crate) fn masked(&self, secrets: &Secrets) -> Self {
        for item in &self.offending {
            secrets.find_in_text(item);
        }
        Self {
            name: secrets.mask(&self.name),
            passed: self.passed,
            reason: self.reason.as_ref().map(|reason| secrets.find_and_mask(reason)),
            offending: self
                .offending
                .iter()
                .map(|item| secrets.excerpt(item, ITEM_BYTES))
                .collect(),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.passed {
            return write!(f, "the check \"{}\" passed", self.name);
        }
        write!(f, "the check \"{}\" failed", self.name)?;
        if let Some(reason) = &self.reason {
            write!(f, ": {reason}")?;
        }
        let (shown, rest) = self.offending.split_at(self.offending.len().min(SHOWN_ITEMS));
        match (shown.len(), rest.len()) {
            (0, _) => Ok(()),
            (_, 0) => write!(f, " (offending: {})", shown.join(", ")),
            (_, more) => write!(f, " (offending: {} and {more} more)", shown.join(", ")),
        }
    }
}
