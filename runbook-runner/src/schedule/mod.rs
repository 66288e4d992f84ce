//! Runs passes side by side, on one thread that runs no code of the user's.

mod cell_results;
mod cell_run;
mod runner;
mod scheduler;
mod shared;
mod walk;

pub use runner::Runner;
