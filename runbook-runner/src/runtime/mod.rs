//! The threads and the tokio runtimes on which a user's code runs, apart from the scheduler.

#[cfg(feature = "tracing")]
pub(crate) mod events;
mod fixture;
mod guard;
mod log;
mod threads;
mod wait;

pub(crate) use fixture::{Fixture, Teardowns};
pub(crate) use guard::guarded;
pub(crate) use log::{LINE_BYTES, LineKind, Log};
pub(crate) use threads::{app_runtime, capture_this_thread, current_runtime, spawn_thread};
pub use wait::Wait;
