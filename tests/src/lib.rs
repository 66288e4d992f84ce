//! What the end-to-end tests stand on: projects in folders, crates around them, and a server.

mod cargo;
mod folder;
mod mock;
mod output;
mod same_states;
mod snapshot;
#[cfg(unix)]
mod terminal;

pub use cargo::{Crate, command_program, workspace, workspace_cargo};
pub use folder::{Folder, ROLES, config, runbook, step, token};
pub use mock::{Mock, Reply, Seen, reply};
pub use output::{Output, Run, States, states, wait_until};
pub use same_states::{from_junit, from_last_run, same_everywhere};
pub use snapshot::Snapshot;
#[cfg(unix)]
pub use terminal::{Session, open_terminal};
