//! What is to run: runbooks with their plans and their code, and the chosen cells of each pass.

mod jobs;
mod loaded;
mod warnings;

pub use jobs::{Job, Selection};
pub use loaded::LoadedRunbook;
pub(crate) use warnings::warnings_before_run;
