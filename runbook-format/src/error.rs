//! Why a job cannot be done.

use std::{fmt, io};

use runbook_core::diagnostic::{Diagnostic, Source};
use runbook_core::document::Problems;

/// Why a job cannot be done, in words ready to print.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// The problems of one file, each with its line.
    pub fn in_file(source: &Source, problems: &[Diagnostic]) -> Self {
        const SHOWN: usize = Problems::MAX_SHOWN;
        let mut parts: Vec<_> =
            problems.iter().take(SHOWN).map(|problem| source.render(problem)).collect();
        if problems.len() > SHOWN {
            parts.push(format!("and {} more in {}", problems.len() - SHOWN, source.path));
        }
        Self(parts.join("\n\n"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self(error.to_string())
    }
}
