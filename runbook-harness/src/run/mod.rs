//! The scheduler, and the passes that it runs.

mod app;
mod command;
mod entry;
mod environment;
mod exchange;
mod names;
mod pass;
mod scheduler;
mod scope;
mod session;
mod variables;

pub use app::probe;
pub use entry::{Entry, Job};
pub use environment::{Options, Rerun, Run};
pub(crate) use environment::{slug, stress_iteration, switch, variable};
pub(crate) use exchange::Host;
pub(crate) use names::Names;
pub use pass::PassResult;
pub use scheduler::{Summary, run};
pub(crate) use scope::{Scope, blocked_by};
#[cfg(feature = "ui")]
pub(crate) use session::Screen;
pub(crate) use session::{Exchange, Session, Trail};
pub(crate) use variables::Variables;

use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) const INTERRUPTED: &str = "the run was interrupted";

/// A panic in a user's function fails its cell. It must not take the rest of the pass with it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Twelve letters and digits that no other call gives, in this process or another.
pub(crate) fn unique_text() -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let random = RandomState::new().hash_one(std::process::id());
    // The first is a letter, as many kinds of name require.
    let digit =
        |place: u32| DIGITS[(random >> (place * 5)) as usize % if place == 0 { 16 } else { 32 }];
    (0..12).map(|place| char::from(digit(place))).collect()
}
