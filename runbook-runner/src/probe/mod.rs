//! Probes: requests that no step sends, derived from those that steps do send.
//!
//! A [`Probing`] plans them from the runbooks and `roles.json`, runs them in passes of their own,
//! and gives a [`Report`] for each runbook. It changes no cell and no `last_run`.

mod access;
mod attempt;
mod blocks;
mod captures;
mod catalog;
#[cfg_attr(not(feature = "openapi"), path = "no_document.rs")]
mod document;
mod documented;
mod junit;
mod lasting;
mod leaks;
mod model;
mod ownership;
mod planner;
mod probing;
mod records;
mod report;
mod route;
mod rules;
mod seats;
mod series;
mod store;
mod views;
mod visit;
mod wrong_parent;

pub use probing::{Probed, Probing};
pub use report::{Finding, Gap, Paste, Report, Tried};
pub use store::{forget, stored};
