//! Why a call gave no output.

use std::fmt;

use runbook_core::diagnostic::with_causes;

/// Any error. `?` makes one from another, and `.into()` from a string.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What a runner returns.
pub type Result<T = (), E = BoxError> = std::result::Result<T, E>;

/// Why a call gave no output. Its text is masked.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    /// The names of the calls that led to it.
    pub(crate) path: String,
    pub(crate) message: String,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A runner or a hook returned an error.
    Failed,
    /// A validator refused the input, or it has the wrong type for a call by name.
    InvalidInput,
    /// A validator refused the output.
    InvalidOutput,
    /// The run was cancelled.
    Cancelled,
    /// A check failed, or the code panicked.
    Check,
    /// A recording is missing where none may be made, is damaged, or cannot be written.
    Recording,
    /// The pipeline is put together wrongly, as with a name that no unit has.
    Usage,
}

impl ErrorKind {
    /// Whether it fails the run even if a caller handles it. A fallback must not hide a failed check
    /// or a missing recording.
    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::Check | Self::Recording | Self::Usage)
    }

    pub(crate) fn because(self, message: impl fmt::Display) -> Error {
        Error { kind: self, path: String::new(), message: message.to_string() }
    }

    /// Gives `error` this kind. An [`Error`] that a runner has passed on with `?` keeps its own.
    pub(crate) fn wrap(self, error: BoxError) -> Error {
        match error.downcast::<Error>() {
            Ok(passed_on) => *passed_on,
            Err(error) => self.because(with_causes(&*error)),
        }
    }
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.as_str() {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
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

/// A panic, as of an `assert!`, counts as a failed check.
pub(crate) fn panicked(panic: &dyn std::any::Any) -> Error {
    ErrorKind::Check.because(format_args!("panicked: {}", runbook_core::text::of_panic(panic)))
}
