//! What a `playbook.yaml` says.

mod actions;
mod drawing;
mod model;
mod names;
mod read;
mod steps;

pub use model::{
    Access, BlastRadius, Capture, Context, Finding, OnFailure, Owner, Playbook, SafetyClass,
    Severity, Status, Step, TriggerConditions, TriggerType,
};
pub(crate) use model::{DeclaredTool, TARGET};
pub(crate) use names::ReadNames;
pub(crate) use read::{ParsedPlaybook, context, parse};
