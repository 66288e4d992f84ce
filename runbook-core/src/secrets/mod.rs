//! Finds secrets, and keeps them out of what is printed and written.
//!
//! A value is a secret by its shape (`shapes`), or by its name (`names`) unless it is plainly
//! harmless (`named`). `in_json`, `in_text` and `variables` bring names and values to those rules.
//! Each reads its input in linear time, and `cues` lets them skip most text in one quick pass.

mod credentials;
mod cues;
mod in_json;
mod in_text;
mod masking;
mod named;
mod names;
mod set;
mod shapes;
mod variables;
mod words;

pub use credentials::Credential;
pub use masking::{Fragment, MASK, SHORT};
pub use names::is_secret_name;
pub use set::Secrets;
