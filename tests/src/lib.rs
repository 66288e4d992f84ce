//! What the end-to-end tests stand on: projects in folders, crates around them, and a server.

mod cargo;
mod folder;
mod mock;
mod output;

pub use cargo::{Crate, workspace};
pub use folder::{Folder, ROLES, config, runbook, step, token};
pub use mock::{Mock, Reply, Seen, reply};
pub use output::{Output, Run, states, wait_until};
