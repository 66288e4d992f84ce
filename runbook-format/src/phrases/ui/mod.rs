//! The built-in Actions and checks of a ui step.

mod actions;
mod checks;
mod controls;
mod model;
mod parse;

pub use controls::route;
pub use model::{Action, Area, Control, Gone, Noun, UiCheck};
pub(crate) use parse::UiPhrase;
