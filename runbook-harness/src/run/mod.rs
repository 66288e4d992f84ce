//! The scheduler, and the passes that it runs.

mod accounts;
mod app;
mod command;
mod entry;
mod exchange;
mod failure;
mod names;
mod pass;
mod scheduler;
mod scope;
mod session;
mod shared;
mod sign_in;
mod trail;
mod variables;

pub use app::{check_base_url, probe};
pub use entry::{Entry, Job};
pub(crate) use exchange::Host;
pub(crate) use names::Names;
pub use pass::PassResult;
pub use scheduler::{Summary, run};
pub(crate) use scope::{Scope, blocked_by};
pub(crate) use session::Session;
pub use shared::{Options, Rerun, Run};
#[cfg(feature = "ui")]
pub(crate) use trail::Screen;
use trail::Trail;
pub(crate) use variables::Variables;

pub(crate) const INTERRUPTED: &str = "the run was interrupted";
