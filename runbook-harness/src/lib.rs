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
//! | run those that need none | [`runbooks!`] |
//! | start the app, or sign in from code | [`Harness`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `ui` | Runbooks that drive Chromium |
//! | `pipeline` | The cases of `runbook-pipeline` as tests |
//! | `tls-aws-lc`, `tls-ring`, `native-tls` | `https`. Take the one that your app uses. |

mod check;
mod code;
mod error;
mod http;
mod libtest;
#[cfg_attr(not(feature = "pipeline"), path = "pipeline/absent.rs")]
mod pipeline;
mod process;
mod report;
mod results;
mod run;
#[cfg_attr(not(feature = "ui"), path = "ui/absent.rs")]
mod ui;

pub use code::{Caller, FromValue, Harness, Pass, RequestBuilder, Server};
pub use error::{Error, Result};
pub use http::{Credentials, Request, Response};
pub use runbook_core::json::Json;
pub use runbook_format::Outcome;
pub use runbook_macros::{main, runbook, runbooks, test};
pub use serde_json::json;
pub use tokio::net::TcpListener;
#[cfg(feature = "ui")]
pub use ui::Page;

/// All that a test file needs.
pub mod prelude {
    #[cfg(feature = "ui")]
    pub use crate::Page;
    pub use crate::{
        Credentials, Error, Harness, Json, Outcome, Pass, Response, Result, Server, TcpListener,
        json, runbook, runbooks,
    };
}

/// The scheduler and the reporters, for the `runbook` command. Not a stable interface.
#[doc(hidden)]
pub mod engine {
    pub use crate::code::Module;
    pub use crate::report::{
        Collector, Recorded, Store, grid, junit, junit_file, record, records, write_junit,
    };
    pub use crate::results::{CellResult, RunbookResult, Subject, Trajectory};
    pub use crate::run::{
        Entry, Job, Options, PassResult, Rerun, Run, Summary, check_base_url, probe, run,
    };
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::code::{Call, FromReply, Functions, Module, Wait, state};
    pub use crate::libtest::{File, Glob, PlainTest, Registration, Target, main};
}
