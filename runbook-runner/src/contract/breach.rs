//! One way in which an exchange differs from the document, and how to say so.

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::secrets::{SHORT, Secrets};
use runbook_format::config::Message;
use runbook_openapi::{Document, Problem, ProblemKind};

/// How much of one value a message shows.
const SHOWN_BYTES: usize = 300;

/// One way in which an exchange differs from the document. Nothing in it is masked yet.
pub(crate) struct Breach {
    /// Such as `GET /orders/{id}`.
    pub(crate) operation: String,
    pub(crate) message: Message,
    pub(crate) problem: Problem,
}

impl Breach {
    /// A `writeOnly` value is a secret, whatever its key is called.
    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        if self.problem.kind != ProblemKind::WriteOnly {
            return;
        }
        let text = self.problem.actual.as_ref().map(ToString::to_string).unwrap_or_default();
        if let Ok(value) = runbook_core::json::Node::parse(&text)
            && value.text().len() >= SHORT
        {
            secrets.add_json(value);
        }
    }

    /// Whether it breaks the same rule in the same way, as each try of a repeated request does.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        (&self.operation, self.message, &self.problem.place, &self.problem.complaint)
            == (
                &earlier.operation,
                earlier.message,
                &earlier.problem.place,
                &earlier.problem.complaint,
            )
    }

    /// On one line, with the file and the line of the document.
    pub(crate) fn describe(&self, document: &Document, secrets: &Secrets) -> String {
        let half = match self.message {
            Message::Request => "the request".to_owned(),
            Message::Reply(status) => format!("the {status}"),
        };
        let place = document.file_and_line(&self.problem.place);
        // Masked before it is cut, so that no cut leaves part of a secret.
        let problem = self.problem.describe(|value| secrets.excerpt(value, SHOWN_BYTES));
        format!("{half} of {} breaks {place}: {problem}", self.operation)
    }

    pub(super) fn diagnostic(
        &self,
        span: Span,
        document: &Document,
        secrets: &Secrets,
    ) -> Diagnostic {
        let key = match (self.problem.kind, self.message) {
            (ProblemKind::Status | ProblemKind::ContentType, Message::Reply(status)) => {
                format!("{} {status}", self.operation)
            }
            (ProblemKind::ContentType, Message::Request) => format!("{} request", self.operation),
            _ => document.reference_to(&self.problem.place),
        };
        let key = serde_json::Value::from(key);
        let help = format!("if the document is wrong, add {key} to `harness.openapi.knownWrong`");
        Diagnostic { message: self.describe(document, secrets), span, help: Some(help) }
    }
}
