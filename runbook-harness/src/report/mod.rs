//! Everything that is made from the results of a run. A reporter only reads.

mod collector;
mod grid;
pub mod junit;
mod publish;
mod record;
mod store;

pub use collector::{Collector, junit_file, records};
pub use grid::grid;
use grid::unproven_denials;
use publish::publish;
pub use publish::write_junit;
pub use record::{Recorded, record};
pub use store::Store;
