//! The results of a run, and everything that is made from them. A reporter only reads.

mod collector;
mod failure;
mod grid;
pub mod junit;
mod publish;
mod record;
mod results;
mod store;
mod trajectory;

pub use collector::{Collector, junit_file, records};
pub(crate) use failure::{Failure, command_line};
pub use grid::grid;
use grid::unproven_denials;
use publish::publish;
pub use publish::write_junit;
pub use record::{Recorded, record};
pub use results::{CellResult, RunbookResult, Subject};
pub use store::Store;
pub(crate) use trajectory::Trajectory;
