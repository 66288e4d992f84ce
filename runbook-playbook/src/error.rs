//! Why a playbook was not loaded, was not run, or did not succeed.

use std::{fmt, io};

use runbook_core::document::Problems;

use crate::{Evidence, Problem};

/// Any error. `?` makes one from another, and `.into()` from a string.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a step's code and a tool return.
pub type Result<T = (), E = BoxError> = std::result::Result<T, E>;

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
                    problems.iter().take(Problems::MAX_SHOWN).map(Problem::to_string).collect();
                if problems.len() > Problems::MAX_SHOWN {
                    parts.push("and more".into());
                }
                f.write_str(&parts.join("\n\n"))
            }
            Self::Refused(why) | Self::Tool(why) => f.write_str(why),
            Self::Unsuccessful(evidence) => f.write_str(&evidence.summary()),
            Self::Io(error) => error.fmt(f),
        }
    }
}

/// The same as `Display`, since `main` and `unwrap` print this form.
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
