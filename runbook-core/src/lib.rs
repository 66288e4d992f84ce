//! The parts of Runbook that know nothing of runbooks.
//!
//! To test an API, depend on `runbook-harness` instead.

#![warn(missing_docs)]

pub mod diagnostic;
pub mod document;
pub mod escapes;
pub mod files;
pub mod graph;
pub mod json;
pub mod keywords;
pub mod process;
pub mod secrets;
pub mod spelling;
pub mod stored;
pub mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in a user's code fails that test or step. It must not take the others with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
