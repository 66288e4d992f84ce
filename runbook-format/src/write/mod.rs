//! From a model to Markdown, in the format's house style. Everything that writes the text of a
//! runbook goes through here.
//!
//! The texts that it takes are *written* ones, in which `<name>` is a name. [`Json::text`],
//! [`escape_text`] and [`code_span`] turn anyone's text into such a one.

mod blocks;
mod draft;
mod json;

pub use blocks::{Http, bullet, code_span, escape_in_header, escape_text, fenced, role_line};
pub use draft::{Draft, Scope, Step};
pub use json::Json;
