//! What a run leaves on disk: its stored results, its JUnit files, and `last_run`.

mod last_run;
mod publish;
mod store;

pub use last_run::{Recorded, record};
pub(crate) use publish::publish;
pub use publish::write_junit;
pub use store::Store;
