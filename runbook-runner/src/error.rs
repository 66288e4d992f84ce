//! Why a cell did not pass.

use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Span, with_causes};
use runbook_format::script::Fault;
use runbook_format::{Role, State};

/// What a function of a runbook returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why a function or a check did not pass.
///
/// `?` makes one from any error, and `.into()` from a string. Both fail the cell.
#[derive(Clone)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    /// An empty span stands for a place that is not known yet.
    pub(crate) findings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ErrorKind {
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
        Self::new(ErrorKind::Failed, message)
    }

    /// Something outside the product is missing: data, an account or a service.
    pub fn blocked(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Blocked, message)
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, findings: vec![Diagnostic::new(Span::default(), message.to_string())] }
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.kind == ErrorKind::Failed
    }

    pub(crate) fn is_unbound(&self) -> bool {
        matches!(self.kind, ErrorKind::Unbound(_))
    }

    pub(crate) fn state(&self) -> State {
        if self.is_failure() { State::Failed } else { State::Blocked }
    }

    /// Points the findings that have no place yet at `span`.
    pub(crate) fn at(mut self, span: Span) -> Self {
        for finding in &mut self.findings {
            if finding.span == Span::default() {
                finding.span = span;
            }
        }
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
        for finding in &mut self.findings {
            finding.message.insert_str(0, &format!("{what}: "));
        }
        self
    }

    /// A sign-in that fails blocks the cell, since a refusal would then prove nothing.
    pub(crate) fn in_sign_in_of(self, role: &Role) -> Self {
        self.within(format_args!("{role} cannot sign in")).into_blocked()
    }

    pub(crate) fn into_blocked(self) -> Self {
        Self { kind: ErrorKind::Blocked, ..self }
    }
}

/// Blocks a cell, unless its text has no faults.
pub(crate) fn refuse_faults<'f>(faults: impl IntoIterator<Item = &'f Fault>) -> Result {
    let findings: Vec<_> = faults.into_iter().map(|fault| fault.diagnostic.clone()).collect();
    if findings.is_empty() { Ok(()) } else { Err(Error { kind: ErrorKind::Blocked, findings }) }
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
