//! Holds a request or a reply against its operation.

mod body;
mod exchange;
mod fields;

pub use exchange::{Reply, Request};
