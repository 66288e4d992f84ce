//! Reads the Rust of a test target, and holds it against the runbooks that it names.
//!
//! The macros of `runbook-harness` and `runbook check` both use it, and so give the same verdict.
//! It is not a stable interface.

#![warn(missing_docs)]

mod attribute;
mod functions;
mod glob;
mod module;
mod shared;
mod target;
mod validate;

pub use attribute::{Arguments, Waiver};
pub use functions::{Function, Parameter, Purpose};
pub use glob::Glob;
pub use module::{Attached, RunbookModule};
pub use shared::SharedModule;
pub use target::{LibtestTest, MacroUse, Target};
pub use validate::Verdict;
