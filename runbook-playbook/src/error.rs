use std::{fmt, io};

use runbook_core::diagnostic::{Diagnostic, Source, printable};

use crate::Evidence;

/// Any error. `?` makes one from another, and `.into()` from a string.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a step's code and a tool return.
pub type Result<T = (), E = BoxError> = std::result::Result<T, E>;

const SHOWN_PROBLEMS: usize = 50;

/// Why a playbook was not loaded, was not run, or did not succeed.
#[non_exhaustive]
pub enum Error {
    /// The YAML files have these problems.
    Invalid(Vec<Problem>),
    /// What was asked for is not allowed, or the code does not match the YAML. Nothing was written.
    Refused(String),
    /// A run began, and ended in another way than success. Its evidence says whether it wrote.
    Unsuccessful(Box<Evidence>),
    /// A tool gave an error, or none could be called.
    Tool(String),
    /// A file could not be read or written.
    Io(io::Error),
}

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
    /// In the order of the file. Drawing a line takes a pass over it, so there is a limit.
    pub(crate) fn all(source: &Source, mut found: Vec<Diagnostic>) -> Vec<Self> {
        const MOST: usize = 200;
        found.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        found.dedup();
        let problem = |one: Diagnostic| Self {
            file: source.path.clone(),
            line: source.line(one.span),
            shown: printable(&source.render(&one)),
            message: one.message,
            help: one.help,
        };
        found.into_iter().take(MOST).map(problem).collect()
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

impl Error {
    /// The record of the run, if one began.
    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Unsuccessful(evidence) => Some(evidence),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(problems) => {
                let mut parts: Vec<_> =
                    problems.iter().take(SHOWN_PROBLEMS).map(Problem::to_string).collect();
                parts.extend((problems.len() > SHOWN_PROBLEMS).then(|| "and more".into()));
                f.write_str(&parts.join("\n\n"))
            }
            Self::Refused(why) | Self::Tool(why) => f.write_str(why),
            Self::Unsuccessful(evidence) => f.write_str(&evidence.summary()),
            Self::Io(error) => error.fmt(f),
        }
    }
}

/// `main` and `unwrap` show this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
