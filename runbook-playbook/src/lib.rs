//! Procedures that write only after a person's approval, with rollback and evidence.
//!
//! A `playbook.yaml` states the steps, and an `agent.yaml` owns it. A step names a command of the YAML, or
//! your program gives it code and [`Tool`]s. A [`Book`] then makes a [`Plan`], which only reads. Only an [`Approver`]
//! can turn that into something that can be executed, and only once.
//!
//! ```no_run
//! use runbook_playbook::prelude::*;
//!
//! async fn snapshot(step: &Read) -> Result<String> {
//!     Ok(step.read("mode", json!({ "path": step.targets()[0] })).await?)
//! }
//!
//! async fn lock(step: &Write) -> Result<String> {
//!     Ok(step.write("chmod", json!({ "path": step.targets()[0] })).await?)
//! }
//!
//! # async fn run() -> Result {
//! let book = Agent::load("ops/agent.yaml")?
//!     .playbook("security.lock_file")?
//!     .tool(Tool::read_command("file_read", "mode", Command::new(["stat", "-Lc%a", "--", "{path}"])))
//!     .tool(Tool::write_command("file_write", "chmod", Command::new(["chmod", "o=", "--", "{path}"])))
//!     .read("snapshot_before", snapshot)
//!     .write("lock", lock)
//!     .build()?;
//! let evidence = book.plan(["notes.txt"]).await?.approve(&Terminal).await?.execute().await?;
//! # Ok(()) }
//! ```
//!
//! A read step has no way to a write tool:
//!
//! ```compile_fail,E0599
//! # use runbook_playbook::prelude::*;
//! async fn snapshot(step: &Read) -> Result<String> {
//!     Ok(step.write("chmod", json!({})).await?)
//! }
//! ```
//!
//! A plan cannot be executed:
//!
//! ```compile_fail,E0599
//! # async fn run(plan: runbook_playbook::Plan) {
//! plan.execute().await;
//! # }
//! ```
//!
//! And an approval serves once:
//!
//! ```compile_fail,E0382
//! # async fn run(approved: runbook_playbook::Approved) {
//! approved.execute().await;
//! approved.execute().await;
//! # }
//! ```
//!
//! It runs under Tokio.

#![warn(missing_docs)]

mod agent;
mod approval;
mod book;
mod builder;
mod command;
mod error;
pub mod evidence;
mod journal;
pub mod playbook;
mod problem;
mod registry;
mod run;
mod terminal;
mod tool;
#[cfg_attr(not(feature = "verify"), path = "verify/absent.rs")]
mod verify;
mod yaml;

pub use agent::{Agent, Language};
pub use approval::{Approver, Decision, Request};
pub use book::Book;
pub use builder::Builder;
pub use command::Command;
pub use error::{BoxError, Error, Result};
pub use evidence::Evidence;
pub use playbook::{Finding, Playbook};
pub use problem::Problem;
pub use registry::{Registered, Registry};
pub use run::{Approved, Handler, Plan, Read, Write};
pub use terminal::Terminal;
pub use tool::Tool;

/// All that a program with playbooks needs.
pub mod prelude {
    pub use serde_json::json;

    pub use crate::{Agent, Book, Command, Error, Read, Result, Terminal, Tool, Write};
}
