//! What one pass knows, and how it sends a request and checks the reply.
//!
//! Each part keeps its own state behind its own lock, since the scheduler and the thread of the
//! pass's functions both use them.

mod account_names;
mod accounts;
mod breaches;
mod captures;
mod checker;
mod context;
mod control;
mod earlier_replies;
mod files;
mod gateway;
mod generated;
mod history;
mod kept;
mod login;
mod mutating;
mod names;
mod observer;
mod observing;
mod polling;
mod state;
mod transcript;
mod unchanged;
mod written_secrets;

pub(crate) use checker::{Checker, UserThread, check_value};
pub(crate) use context::{OwnApp, PassContext, Phase};
pub(crate) use control::Control;
pub(crate) use history::Refusal;
pub(crate) use kept::{KeptBody, KeptExchange};
pub(crate) use names::{Captures, Shadowed};
pub(crate) use polling::retry;
pub(crate) use state::PassState;
#[cfg(feature = "ui")]
pub(crate) use transcript::Screen;
pub(crate) use transcript::{Evidence, Origin, UsedName};
