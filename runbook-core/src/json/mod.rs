//! JSON that keeps every number as it was written.
//!
//! `serde_json::Value` rounds large numbers, and the feature that stops it would change the user's
//! own program too. So a [`Json`] is checked text, and a [`Node`] opens it one level at a time.

mod error;
mod node;
mod number;
mod owned;
mod path;
mod search;
mod strings;

pub use error::Error;
pub use node::{MAX_DEPTH, Node, Shape};
pub use number::Number;
pub use owned::Json;
pub use path::{Child, DeadEnd, Location, Path, Segment, Selection, after_key};
pub use strings::{compact, compact_start, quote, split_strings, unescape};
