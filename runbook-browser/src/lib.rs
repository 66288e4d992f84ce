//! A plain Chromium driver, which knows nothing of runbooks.
//!
//! A [`Browser`] holds isolated [`Page`]s. A page finds a [`Control`] by the name that a user
//! sees, and waits until it can act on it, or until a [`Condition`] holds.
//!
//! To test a web app, depend on `runbook-harness` with its feature `ui` instead.

#![warn(missing_docs)]

mod browser;
mod dialogs;
mod error;
mod events;
mod expect;
mod fields;
mod files;
mod frames;
mod keyboard;
mod library;
mod mouse;
mod network;
mod options;
mod page;
mod pictures;
mod programs;
mod query;
mod shadows;
mod sign_in;

pub use browser::Browser;
pub use error::{Error, Result};
pub use expect::{Hold, WatchFrom};
pub use network::PageRequest;
pub use options::PageOptions;
pub use page::{Page, PageError, PageState};
pub use pictures::{Difference, Easel, Snapshot};
pub use query::{Condition, Control, ControlKind, ControlState, Region};
pub use sign_in::{SentForm, SessionSign};
