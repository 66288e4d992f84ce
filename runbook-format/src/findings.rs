//! What reading and linting find wrong with one runbook.

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::document::Problems;

#[derive(Default)]
pub(crate) struct Findings {
    /// What makes the runbook invalid.
    pub(crate) problems: Problems,
    pub(crate) warnings: Problems,
}

impl Findings {
    pub(crate) fn problem(&self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.problems.push(Diagnostic::new(span, message).help(help));
    }

    pub(crate) fn warn(&self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.warnings.push(Diagnostic::new(span, message).help(help));
    }

    /// Warns of a spelling that we understand and the plugin does not.
    pub(crate) fn warn_of_spelling(&self, span: Span, clean: &str) {
        let message = "the runbooks plugin will not read this spelling";
        self.warn(span, message, format!("write `{clean}`"));
    }
}
