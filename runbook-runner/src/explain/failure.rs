//! A failure in words: the Markdown line, the exchange, the names, and how to see it again.

use std::time::Instant;

use runbook_core::diagnostic::{Diagnostic, Source, Span, printable};
use runbook_core::secrets::Secrets;
use runbook_format::{Runbook, State};

use super::evidence::describe_evidence;
use crate::Error;
use crate::error::ErrorKind;
use crate::pass::{Evidence, PassState};
use crate::runtime::Log;

/// Past this many differences, each gets one line and no caret.
const WITH_CARET: usize = 5;
const MESSAGE_BYTES: usize = 8000;

pub(crate) struct Failure {
    error: Error,
    pub(crate) evidence: Evidence,
}

impl Failure {
    /// Takes what the pass's transcript holds.
    pub(crate) fn new(error: Error, pass: &PassState) -> Self {
        pass.context.hide_secrets_at(error.findings.iter().map(|finding| finding.span));
        let evidence = pass.transcript.take();
        if let Some(response) = evidence.exchanges.last().and_then(|last| last.response.as_ref()) {
            pass.context.environment.overload.note_failure(response.status.as_u16());
        }
        Self { error, evidence }
    }

    /// With the evidence of an earlier moment.
    pub(crate) fn of(error: Error, evidence: Evidence) -> Self {
        Self { error, evidence }
    }

    /// Adds what the app has said since `start`.
    pub(crate) fn with_app_lines(mut self, pass: &PassState, start: Instant) -> Self {
        self.evidence.app_lines = pass.context.app_log.lines_since(start);
        self.evidence.shared_lines = Log::shared().lines_since(start);
        self
    }

    pub(crate) fn state(&self) -> State {
        self.error.state()
    }

    /// Every difference, one on each line.
    pub(crate) fn seen(&self, secrets: &Secrets) -> String {
        let lines = self
            .error
            .findings
            .iter()
            .map(|finding| secrets.excerpt(&finding.message, MESSAGE_BYTES));
        printable(&lines.collect::<Vec<_>>().join("\n"))
    }

    /// `more` are labelled lines for the end, which hold no secret.
    pub(crate) fn render(
        &self,
        runbook: &Runbook,
        secrets: &Secrets,
        more: &[(&str, String)],
    ) -> String {
        let mut text = String::new();
        for (index, finding) in self.error.findings.iter().enumerate() {
            text += &self.finding(&runbook.source, finding, index, secrets);
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
        text += &describe_evidence(&self.evidence, runbook, secrets, more);
        printable(text.trim_end())
    }

    fn finding(
        &self,
        source: &Source,
        finding: &Diagnostic,
        index: usize,
        secrets: &Secrets,
    ) -> String {
        let message = secrets.excerpt(&finding.message, MESSAGE_BYTES);
        let help = finding.help.as_ref().map(|help| secrets.excerpt(help, MESSAGE_BYTES));
        if finding.span == Span::default() {
            let help = help.map(|help| format!("\nhelp: {help}")).unwrap_or_default();
            return format!("{message}{help}\n");
        }
        let (runbook_path, (source, mut span)) = (&source.path, source.locate(finding.span));
        if index >= WITH_CARET {
            let line = source.line(span);
            if source.path != *runbook_path {
                return format!("{message} ({}:{line})\n", source.path);
            }
            return format!("{message} (line {line})\n");
        }
        if let ErrorKind::Unbound(name) = &self.error.kind
            && let Some(at) =
                source.text.get(span.range()).and_then(|text| text.find(&format!("<{name}>")))
        {
            span = Span::new(span.start + at, span.start + at + name.len() + 2);
        }
        // The renderer cuts long lines, and so could cut a secret that the file holds.
        let mut masked = Source::new(&source.path, source.text.as_str());
        let Span { start: from, end: to } = span.lines_in(&source.text);
        let lines = secrets.mask(&source.text[from..to]);
        if lines != source.text[from..to] {
            span = Span::new(from, from + lines.trim_end().len());
            masked.text.replace_range(from..to, &lines);
        }
        masked.render(&Diagnostic { message, span, help }) + "\n\n"
    }
}
