//! The runbook format: text to model and back, with no async and no network.
//!
//! A [`Project`] holds the config and the roles, and reads each [`Runbook`]. A [`Plan`] lists a
//! runbook's passes and cells, and a [`script::Script`] says what each cell sends and checks.
//! [`record`] writes the results back, and [`write`](mod@write) writes new runbooks.
//!
//! To test an API, depend on `runbook-harness` instead.

#![warn(missing_docs)]

mod attachment;
mod cell;
pub mod config;
#[cfg(feature = "command")]
pub mod coverage;
#[cfg(feature = "command")]
pub mod edit;
mod error;
pub mod expression;
mod findings;
pub mod fixtures;
mod foreign_syntax;
pub mod generated;
#[cfg(feature = "command")]
pub mod junit;
mod lint;
mod load;
mod misplaced;
pub mod ordered;
pub mod pattern;
pub mod phrases;
mod plan;
mod project;
mod reach;
mod read;
pub mod record;
pub mod request;
mod ruled_out;
pub mod script;
mod state;
pub mod syntax;
pub mod template;
mod text;
#[cfg(feature = "command")]
mod used_files;
pub mod varying;
mod words;
pub mod write;
mod yaml;

pub use attachment::Attachment;
pub use cell::{Cell, PassKey};
pub use error::Error;
pub use foreign_syntax::is_variable_name;
pub use load::{Chosen, Listing};
pub use misplaced::Misplaced;
pub use plan::{Gate, Plan, PlannedCell, PlannedPass};
pub use project::{CONFIG_PATH, Project, RunbookFile};
pub use state::{RunResult, State};
pub use syntax::{Checked, Runbook};
pub use text::Text;
#[cfg(feature = "command")]
pub use used_files::normalize_path;
pub use words::{Case, Outcome, Role, RunbookId, Status, StepId, Surface, UpstreamMode, Viewport};
pub use yaml::scalar as yaml_scalar;
