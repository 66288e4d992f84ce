//! What a run leaves on disk: its stored results, its JUnit files, and `last_run`.

mod cargo;
mod combined;
mod junit_files;
mod last_run;
mod marks;
mod not_passed;
mod publish;
mod run_folder;
mod start;
mod store;

pub use junit_files::{JunitFolder, remove_combined, remove_junit};
pub use last_run::{Recorded, record};
pub use not_passed::NotPassed;
pub(crate) use publish::publish;
pub use publish::publish_late_failures;
pub(crate) use run_folder::{hashed, run_folder};
pub use start::mark_refused;
pub(crate) use start::{Started, mark_start};
pub use store::{Store, StoredRun};
