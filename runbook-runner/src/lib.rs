//! Runs runbooks, and tells its caller what happens as typed events.
//!
//! To test an API, depend on `runbook-harness` instead, which re-exports what a test needs. This
//! crate is for front ends, such as that harness and the `runbook` command.
//!
//! | To | See |
//! |---|---|
//! | choose what runs | [`LoadedRunbook`] and [`Selection`] |
//! | run it, once or many times | [`Runner`], [`Event`] and [`Cancel`] |
//! | run it once, and store, publish and record the results | [`Invocation`] |
//! | look for faults that no step checks | [`probe`] |
//! | hold a reply against checks, with no server | [`check`] |
//!
//! Nothing here prints or exits, and signals are left alone unless a front end calls
//! [`signals::watch`].

#![warn(missing_docs)]

mod app;
mod auth;
#[cfg_attr(not(feature = "ui"), path = "browser/absent.rs")]
mod browser;
mod cancel;
pub mod check;
#[cfg_attr(not(feature = "openapi"), path = "contract/absent.rs")]
mod contract;
pub mod dotenv;
mod environment;
mod error;
mod event;
mod explain;
mod given_values;
mod http;
mod invocation;
mod mock;
mod mutation;
mod overload;
mod pass;
#[cfg_attr(not(feature = "pipeline"), path = "pipelines/absent.rs")]
mod pipelines;
pub mod probe;
pub mod record;
pub mod report;
pub mod results;
mod runtime;
mod schedule;
mod selection;
mod set_up;
pub mod settings;
pub mod signals;
mod steps;
mod unique;
mod user_code;
mod variables;

pub use app::{Server, base_path, check_base_url, status_of};
pub use auth::Credentials;
pub use cancel::Cancel;
pub use error::{Error, Result};
pub use event::{Event, PassResult};
pub use http::{Request, Response};
pub use invocation::{Conclusion, Ending, Invocation, Work};
pub use mutation::{Change, MutationReport, Survivor};
pub use pipelines::PipelineCase;
pub use schedule::Runner;
pub use selection::{Job, LoadedRunbook, Selection};
pub use set_up::Run;
pub use settings::Settings;
#[cfg(feature = "ui")]
pub use user_code::Page;
pub use user_code::{
    Block, Caller, FromValue, Harness, Launch, Logs, Module, Pass, RequestBuilder,
};

/// What the code that `#[runbook]` generates is made of. Not a stable interface.
#[doc(hidden)]
pub mod generated {
    pub use runbook_format::script::BlockAs;

    pub use crate::runtime::Wait;
    pub use crate::user_code::{Call, FromReply, Functions};
}
