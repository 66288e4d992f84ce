//! The parts of Runbook that know nothing of runbooks.
//!
//! To test an API, depend on `runbook-harness` instead.

#![warn(missing_docs)]

pub mod diagnostic;
pub mod files;
pub mod graph;
pub mod json;
pub mod keywords;
pub mod process;
pub mod secrets;
pub mod spelling;
#[cfg(feature = "stored")]
pub mod stored;
