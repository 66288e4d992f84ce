//! The secrets that stand in a runbook's own text, such as a password that is never sent.

use std::collections::BTreeSet;

use runbook_core::diagnostic::Span;

use super::context::PassContext;

impl PassContext {
    /// Hides the secrets on the lines of `spans`. This must come before a value from those lines is
    /// cut or masked, since the part of a secret that is then left can no longer be found.
    pub(crate) fn hide_secrets_at(&self, spans: impl Iterator<Item = Span>) {
        let text = &self.runbook.source.text;
        let lines: BTreeSet<_> =
            spans.map(|span| span.lines_in(text)).map(|lines| (lines.start, lines.end)).collect();
        for (start, end) in lines {
            self.environment.secrets.find_in_text(&text[start..end]);
        }
    }
}
