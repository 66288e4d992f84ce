//! How a command ends.

/// What a command returns. An error means that it could not do its job, and exits with 2.
pub(crate) type Result<T = Exit> = std::result::Result<T, runbook_format::Error>;

/// The exit code of a command that did its job.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Exit {
    Success = 0,
    /// Something is invalid, failed or blocked.
    Findings = 1,
    Interrupted = 130,
    /// The reader of the output has gone, as `head` does. A shell shows the same for SIGPIPE.
    OutputClosed = 141,
}

impl Exit {
    /// `Success` if `ok`, else `Findings`.
    pub(crate) fn from_success(ok: bool) -> Self {
        if ok { Self::Success } else { Self::Findings }
    }
}
