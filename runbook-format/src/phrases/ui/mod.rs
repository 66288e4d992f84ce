//! The built-in Actions and checks of a ui step.

mod model;
mod parse;

pub use model::{Action, Area, Control, Noun, UiCheck};
pub(crate) use parse::UiPhrase;
pub use parse::route;
