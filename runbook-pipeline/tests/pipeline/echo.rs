//! The unit behind `tests/recordings-0.1.0`. Their key depends on this file's text: do not edit it.

use runbook_pipeline::prelude::*;
use serde_json::{Value, json};

pub(crate) fn echo() -> Unit<Value, Value> {
    unit!("released-echo", async |input: Value, _cx: &Ctx| Ok(input))
}

pub(crate) fn input() -> Value {
    json!({
        "authorization": "Basic YW5uOnpxNw==",
        "cookie": "sid=zq7-0001; lang=english",
        "password": "is too short",
        "url": "postgres://app:zq7-0002@db/x?sid=zq7-0003&api_key=zq7-0004",
    })
}
