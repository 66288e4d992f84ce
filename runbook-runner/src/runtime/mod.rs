//! The threads and the tokio runtime on which a user's code runs, apart from the scheduler.

mod guard;
mod threads;
mod wait;

pub(crate) use guard::{guarded, panic_since};
pub(crate) use threads::{shared_runtime, spawn_thread};
pub use wait::Wait;
