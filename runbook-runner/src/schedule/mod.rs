//! Runs passes side by side, on one thread that runs no code of the user's.

mod cell_results;
mod cell_run;
mod runner;
mod scheduler;
mod shared;
mod task;
mod walk;

pub use runner::Runner;
pub(crate) use task::{Progress, Task, Turn};
pub(crate) use walk::{failure_of_step, open_pass};
