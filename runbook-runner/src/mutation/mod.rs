//! Finds what a runbook's checks would not notice: changes each reply offline, and asks the
//! matcher again.

mod mutants;
mod report;
mod rewrite;

pub use mutants::Change;
pub(crate) use mutants::{Mutant, accepts, try_mutants};
pub(crate) use report::Tally;
pub use report::{MutationReport, Survivor};
