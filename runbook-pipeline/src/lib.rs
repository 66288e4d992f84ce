//! Typed units that record and replay, for flows that call a model or a paid service.
//!
//! A [`Unit`] is an async function with a name, checks and cases. A [`Pipeline`] calls units through
//! its [`Ctx`]. The first run records each call in a file, and later runs replay it until the unit's
//! input, config or code changes. Every run gives the tree of its [`Call`]s.
//!
//! ```
//! use runbook_pipeline::prelude::*;
//!
//! fn parse() -> Unit<String, Vec<String>> {
//!     unit!("parse", async |text: String, _cx: &Ctx| {
//!         Ok(text.split_whitespace().map(String::from).collect::<Vec<_>>())
//!     })
//!     .kind(Kind::Parse)
//!     .check("non-empty", |words| !words.is_empty())
//!     .case("one word", "hi".into())
//! }
//!
//! # #[tokio::main] async fn main() -> Result {
//! let count = Pipeline::new("count", async |text: String, cx: &Ctx| {
//!     Ok(cx.call(&parse(), text).await?.len())
//! });
//! # let folder = tempfile::tempdir()?;
//! # let count = count.recordings(folder.path()).cache(Cache::Record);
//! assert_eq!(count.run("to be or not".into()).await.output?, 4);
//!
//! let again = count.run("to be or not".into()).await;
//! assert!(again.trajectory.calls[0].cache_hit);
//! # Ok(()) }
//! ```
//!
//! A case has the unit's input type:
//!
//! ```compile_fail,E0308
//! # use runbook_pipeline::prelude::*;
//! unit!("shout", async |text: String, _cx: &Ctx| Ok(text.to_uppercase())).case("a number", 7);
//! ```
//!
//! With the feature `pipeline` of `runbook-harness`, each case is a test. This crate needs no
//! harness, and no particular async runtime.

#![warn(missing_docs)]

mod cache;
mod captured;
mod case;
mod case_file;
mod catalog;
mod check;
mod ctx;
mod data;
mod erased;
mod error;
mod execute;
mod identity;
mod json;
mod kind;
mod pipeline;
mod run;
mod scope;
mod site;
mod stability;
mod trajectory;
mod unit;

pub use cache::Cache;
pub use case::Case;
pub use check::Check;
pub use ctx::Ctx;
pub use data::{Config, Data};
pub use error::{BoxError, Error, ErrorKind, Result};
pub use kind::Kind;
pub use pipeline::Pipeline;
pub use run::Run;
pub use stability::{Sample, Stability};
pub use tokio_util::sync::CancellationToken;
pub use trajectory::{Call, Part, Status, Telemetry, Tokens, Totals};
pub use unit::{Runner, Unit};

/// All that a file of units needs.
pub mod prelude {
    pub use crate::{Cache, Check, Ctx, Kind, Pipeline, Result, Telemetry, Unit, unit};
}

/// What `runbook-harness` runs pipelines with. Not a stable interface.
#[doc(hidden)]
pub mod host {
    pub use crate::case::Suite;
    pub use crate::run::Host;
}

/// What [`unit!`] expands to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use runbook_pipeline_macros::locate;

    pub use crate::captured::{Captured, Fingerprint, OfAny, OfHandle, OfJson, Probe};
    pub use crate::catalog::FoundUnit;
    pub use crate::erased::erase;
    pub use crate::site::Site;
}
