//! What is made from the results of a run. A reporter only reads them.

mod grid;
pub mod junit;
mod terminal;

pub use grid::grid;
pub(crate) use terminal::{failure_grid, passed_drawings, unnoticed_panics, unproven_denials};
