//! What a run leaves in the runbook folder: its report, `last_run` and `status`.

mod assumed;
mod entry;
mod merge;
mod report;

pub use assumed::assumed;
#[cfg(feature = "command")]
pub use entry::Edit;
#[cfg(feature = "command")]
pub(crate) use entry::{put_entry, whole_last_run};
#[cfg(feature = "command")]
pub(crate) use merge::summarize;
pub use merge::{Mode, apply};
pub use report::{Extent, Report, Row};

pub use crate::syntax::last_run::{LastRun, Proof, Run};
