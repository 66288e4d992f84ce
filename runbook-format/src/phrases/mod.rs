//! The sentences that need no code, and what each one means.
//!
//! Letter case does not matter outside backticks.

pub mod api;
mod common;
mod cursor;
pub(crate) mod flow;
mod outbound;
mod statuses;
pub mod ui;

pub(crate) use common::{LeadIn, ReadBackPhrase};
pub(crate) use cursor::{Cursor, delimited_value};
pub use outbound::Reaction;
pub(crate) use outbound::{SendsPhrase, StubPhrase, skip_outbound_phrase};
pub use statuses::Statuses;
