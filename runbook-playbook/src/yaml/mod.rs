//! Reads a YAML file, and gathers every problem with its place.
//!
//! Deserializing straight into the model would stop at the first one.

mod field;
mod tree;

use std::cell::RefCell;

pub(crate) use field::{Field, Section};
use runbook_core::diagnostic::{Diagnostic, Source};

/// Hands the top of the file to `read`. `None` if the file is not YAML.
pub(crate) fn read<T>(
    source: &Source,
    read: impl FnOnce(Field<'_>) -> T,
) -> (Option<T>, Vec<Diagnostic>) {
    match tree::parse(source) {
        Ok(top) => {
            let problems = RefCell::default();
            let value = read(Field::top(&top, &problems));
            (Some(value), problems.into_inner())
        }
        Err(problem) => (None, vec![problem]),
    }
}
