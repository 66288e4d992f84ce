//! The phrases of an api step. Most are a [`Query`] and a [`Predicate`].
//!
//! Each has one [`Entry`], beside the code that reads it. The parser, the suggestions and the
//! tables of `docs/phrases.md` all come from those.

mod body_file;
mod check;
mod entry;
mod operand;
mod parse;
mod predicate;
mod query;
mod redirects;
mod sentences;
mod suggest;
mod table;

pub use body_file::BodyFile;
pub use check::{Check, Checks, CookieState};
pub use entry::{Entry, Topic};
pub use operand::{Bound, Count, Direction, KeyDepth, KeyName, Order, Other, Range, Window};
pub(crate) use parse::ApiPhrase;
pub use predicate::Predicate;
pub use query::{Escapes, KeyPath, Query};
pub(crate) use redirects::follow_redirects;
pub(crate) use suggest::nearest;
pub use table::entries;
