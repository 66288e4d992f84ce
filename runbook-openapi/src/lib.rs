//! Reads an OpenAPI document, and holds requests and replies against it.
//!
//! It reads 2.0, 3.0, 3.1 and 3.2, as JSON or YAML. It knows nothing of runbooks, and opens no
//! connection: a [`Loader`] says which file it wants, and its caller gets that file.
//!
//! | To | See |
//! |---|---|
//! | read a document | [`Document::read`] and [`Loader`] |
//! | find the operation of a request | [`Document::find`] |
//! | learn what an operation takes | [`Operation::parameters`], [`Operation::body_properties`], [`Outline`] |
//! | check an exchange | [`Operation::check_reply`], [`Operation::check_request`] |

#![warn(missing_docs)]

mod check;
mod document;
mod files;
mod inputs;
mod lines;
mod load;
mod messages;
mod outline;
mod problem;
mod routes;
mod samples;
mod schema;
mod servers;
mod shape;
mod yaml;

pub use check::{Reply, Request};
pub use document::{Document, Operation, Security};
pub use files::Place;
pub use inputs::{Parameter, Property};
pub use load::{Error, Loader, MAX_BYTES};
pub use messages::Location;
pub use outline::{Member, Outline};
pub use problem::{Problem, ProblemKind};
pub use routes::PathValue;
pub use shape::Type;
