//! What is wrong in a YAML file.

use std::{fmt, io};

use runbook_core::diagnostic::{Diagnostic, Source, printable};
use runbook_core::document::Problems;

/// Something wrong at one line of a YAML file. `Display` shows the line, with a caret.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file's path.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
    /// The likely fix.
    pub help: Option<String>,
    #[serde(skip)]
    shown: String,
}

impl Problem {
    pub(crate) fn new(source: &Source, diagnostic: Diagnostic) -> Self {
        Self {
            file: source.path.clone(),
            line: source.line(diagnostic.span),
            shown: printable(&source.render(&diagnostic)),
            message: diagnostic.message,
            help: diagnostic.help,
        }
    }

    /// The problems of one file, in its order.
    pub(crate) fn all(source: &Source, problems: Problems) -> Vec<Self> {
        problems.into_sorted().into_iter().map(|problem| Self::new(source, problem)).collect()
    }

    pub(crate) fn unreadable(file: &str, error: &io::Error) -> Self {
        let message = error.to_string();
        Self { file: file.to_owned(), line: 1, shown: message.clone(), message, help: None }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
