//! A value to JSON and back, refusing one that would not come back the same.

mod finite;

use runbook_core::json::Json;
use runbook_core::stored::canonical;
use serde::Serialize;

use crate::{Data, Error, ErrorKind, Result};

pub(crate) fn json_of(value: &impl Serialize, what: &str) -> Result<Json, Error> {
    let json = finite::check(value).map_err(|why| why.to_string());
    json.and_then(|()| Json::of(value).map_err(|why| why.message))
        .map_err(|why| ErrorKind::Usage.because(format_args!("the {what} has no JSON form: {why}")))
}

/// `None` if the type has changed since: it no longer takes this JSON, or would write another.
pub(crate) fn read_back<O: Data>(json: &Json) -> Option<O> {
    must_read_back(json).ok()
}

pub(crate) fn must_read_back<O: Data>(json: &Json) -> Result<O, Error> {
    // A `HashSet` writes its items in a new order each time.
    let in_any_order = |json: &Json| {
        let mut bytes = canonical(json.node()).into_bytes();
        bytes.sort_unstable();
        bytes
    };
    let output: O = json.to().map_err(unreadable)?;
    let again = json_of(&output, "output")?;
    match again == *json || in_any_order(&again) == in_any_order(json) {
        true => Ok(output),
        false => Err(unreadable("it would be written differently")),
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    ErrorKind::Usage.because(format_args!(
        "the output does not read back from its own JSON, so it cannot be recorded: {why}"
    ))
}
