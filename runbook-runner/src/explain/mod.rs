//! Puts what a step did, and why it failed, into words. All that leaves here is masked.

mod app_log;
mod evidence;
mod failure;
mod shell;

pub(crate) use evidence::describe_evidence;
pub(crate) use failure::Failure;
pub(crate) use shell::{command_line, curl};
