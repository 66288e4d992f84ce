//! Runs one pass's Preconditions, steps and Cleanup.

mod api;
mod call_claims;
mod denial;
mod echo;
mod given;
mod outbound;
mod pass_runner;
mod probing;
mod rows;
mod setup;
#[cfg(feature = "ui")]
mod ui;
mod visitor;

pub(crate) use pass_runner::PassRunner;
