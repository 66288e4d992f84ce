//! Holds a value against a schema of the document.
//!
//! In a large document one schema leads to most others. So a schema is compiled without those of
//! its nested objects, and each of these is compiled when a value first reaches it.

mod compiled;
mod explain;
mod translate;
mod verdicts;
mod wording;

pub(crate) use compiled::{Schema, Schemas};
pub(crate) use explain::Subject;
pub(crate) use translate::Direction;
