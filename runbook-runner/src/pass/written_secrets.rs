//! The secrets that stand in a runbook's own text, such as a password that is never sent.

use std::collections::BTreeSet;

use runbook_core::diagnostic::Span;

use super::context::PassContext;

impl PassContext {
    /// Hides the secrets on the lines of `spans`. This must come before a value from those lines is
    /// cut or masked, since the part of a secret that is then left can no longer be found.
    pub(crate) fn hide_secrets_at(&self, spans: impl Iterator<Item = Span>) {
        let located = spans.map(|span| self.runbook.source.locate(span));
        let lines: BTreeSet<_> =
            located.map(|(file, span)| &file.text[span.lines_in(&file.text).range()]).collect();
        for text in lines {
            self.environment.secrets.find_in_text(text);
        }
    }
}
