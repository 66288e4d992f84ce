//! Why a cell did not pass.

use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Span, with_causes};
use runbook_format::State;

/// What a function of a runbook returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a function or a check did not pass.
///
/// `?` makes one from any error, and `.into()` from a string. Both fail the cell.
#[derive(Clone)]
pub struct Error {
    pub(crate) kind: Kind,
    /// An empty span stands for a place that is not known yet.
    pub(crate) findings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Failed,
    Blocked,
    /// Blocked, because this name has no value.
    Unbound(String),
    /// Blocked, because the function takes a state that is not there.
    NoState,
}

impl Error {
    /// Something other than the expected result appeared.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(Kind::Failed, message)
    }

    /// Something outside the product is missing: data, an account or a service.
    pub fn blocked(message: impl fmt::Display) -> Self {
        Self::new(Kind::Blocked, message)
    }

    pub(crate) fn new(kind: Kind, message: impl fmt::Display) -> Self {
        Self { kind, findings: vec![Diagnostic::new(Span::default(), message.to_string())] }
    }

    pub(crate) fn state(&self) -> State {
        if self.kind == Kind::Failed { State::Failed } else { State::Blocked }
    }

    /// Points the findings that have no place yet at `span`.
    pub(crate) fn at(mut self, span: Span) -> Self {
        let unplaced = self.findings.iter_mut().filter(|finding| finding.span == Span::default());
        unplaced.for_each(|finding| finding.span = span);
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(first) = self.findings.first_mut() {
            first.help = Some(help.into());
        }
        self
    }

    /// Says in front of each finding where it arose.
    pub(crate) fn within(mut self, what: impl fmt::Display) -> Self {
        self.findings
            .iter_mut()
            .for_each(|finding| finding.message.insert_str(0, &format!("{what}: ")));
        self
    }

    pub(crate) fn into_blocked(self) -> Self {
        Self { kind: Kind::Blocked, ..self }
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::failed(with_causes(&*error.into()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<&str> = self.findings.iter().map(|finding| &*finding.message).collect();
        f.write_str(&messages.join("\n"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
