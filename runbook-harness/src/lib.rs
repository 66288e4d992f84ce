//! Runs Markdown runbooks as tests: one for each step, role and case.
//!
//! A *runbook* says, step by step, what each role should get from a flow of an HTTP API or a web app.
//! Each sentence of a step is checked by a built-in phrase or by a function, or else the build fails.
//!
//! `runbook init`, from the package `runbook-cli`, sets a crate up. It adds a test target with
//! `harness = false`, which names its runbooks and ends in [`main!`]:
//!
//! ```ignore
//! use runbook_harness::prelude::*;
//!
//! #[runbook("billing.draft")]
//! mod draft {
//!     use super::*;
//!
//!     #[covers("Nothing is paid yet.")]
//!     fn unpaid(pass: &Pass) -> Result {
//!         let invoice = pass.response()?;
//!         assert_eq!(invoice.at("/due")?, invoice.at("/total")?);
//!         Ok(())
//!     }
//! }
//!
//! runbooks!("*");
//!
//! runbook_harness::main!();
//! ```
//!
//! | To | See |
//! |---|---|
//! | give a runbook functions | [`macro@runbook`], and the [`Pass`] that they get |
//! | write a function once for all runbooks | [`macro@shared`] |
//! | run those that need none of their own | [`runbooks!`] |
//! | start the app, or sign in from code | [`Harness`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `ui` | Runbooks that drive Chromium |
//! | `pipeline` | The cases of `runbook-pipeline` as tests |
//! | `tracing` | The events of an in-process app, in the cell that fails |
//! | `tls-aws-lc`, `tls-ring`, `native-tls` | `https`. Take the one that your app uses. |

#![warn(missing_docs)]

mod arguments;
mod feed;
mod libtest;
mod output;
mod probes;
mod registry;
mod selected;
mod trials;

pub use runbook_core::json::Json;
pub use runbook_format::Outcome;
pub use runbook_macros::{main, runbook, runbooks, shared, test};
#[cfg(feature = "ui")]
pub use runbook_runner::Page;
pub use runbook_runner::{
    Block, Caller, Credentials, Error, FromValue, Harness, Launch, Logs, Pass, Request,
    RequestBuilder, Response, Result, Run, Server,
};
pub use serde_json::json;
pub use tokio::net::TcpListener;

/// All that a test file needs.
pub mod prelude {
    #[cfg(feature = "ui")]
    pub use crate::Page;
    pub use crate::{
        Block, Credentials, Error, Harness, Json, Launch, Outcome, Pass, Response, Result, Run,
        Server, TcpListener, json, runbook, runbooks, shared,
    };
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use runbook_runner::Module;
    pub use runbook_runner::generated::{BlockAs, Call, FromReply, Functions, Wait};

    pub use crate::libtest::main;
    pub use crate::registry::{File, Glob, PlainTest, Registration, Shared, Target};
}
