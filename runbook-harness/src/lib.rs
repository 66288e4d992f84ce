//! Runs Markdown runbooks as tests: one for each step, role and case.
//!
//! A test target with `harness = false` names its runbooks with [`macro@runbook`], and ends in
//! [`main!`]. The functions in a runbook's module get a [`Pass`]. [`Harness`] says where the app
//! is, and how each account signs in.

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
    pub use crate::run::{Entry, Job, Options, PassResult, Rerun, Run, Summary, probe, run};
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::code::{Call, FromReply, Functions, Module, Wait, state};
    pub use crate::libtest::{File, Glob, PlainTest, Registration, Target, main};
}
