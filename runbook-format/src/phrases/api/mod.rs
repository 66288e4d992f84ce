//! The phrases of an api step. Most are a [`Query`] and a [`Predicate`].

mod body_file;
mod check;
mod parse;
mod predicate;
mod query;
mod redirects;

pub use body_file::BodyFile;
pub use check::{Check, Checks};
pub(crate) use parse::ApiPhrase;
pub use predicate::{ItemCount, KeyDepth, KeyName, Predicate};
pub use query::Query;
pub(crate) use redirects::follow_redirects;
