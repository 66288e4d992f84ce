//! The phrases of an api step. Most are a [`Query`] and a [`Predicate`].

mod check;
mod parse;
mod predicate;
mod query;

pub use check::{Check, Checks};
pub(crate) use parse::ApiPhrase;
pub use predicate::{ItemCount, KeyDepth, KeyName, Predicate};
pub use query::Query;
