//! A child process that takes its own children with it, and does not outlive us.

#[cfg(not(windows))]
mod group;
#[cfg(windows)]
mod job;
mod watchdog;

#[cfg(not(windows))]
pub use group::Group;
#[cfg(windows)]
pub use job::Group;
pub use watchdog::{Watchdog, lead_a_group};
