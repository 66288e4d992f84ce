//! Stands in for the OpenAPI document where the feature `openapi` is off, and no config can name one.

use serde_json::Value;

use super::model::Oddity;
use crate::environment::Environment;
use crate::pass::PassState;
use crate::{Request, Response, Result};

pub(super) fn exists(_: &Environment) -> bool {
    false
}

pub(super) async fn is_open(_: &PassState, _: &Request) -> Result<bool> {
    Ok(false)
}

pub(super) async fn sample_body(_: &PassState, _: &Request) -> Result<Option<Value>> {
    Ok(None)
}

pub(super) async fn oddities(_: &PassState, _: &Request) -> Result<Vec<Oddity>> {
    Ok(Vec::new())
}

pub(super) async fn read_only(_: &PassState, _: &Request) -> Result<Vec<(Vec<String>, Vec<Value>)>> {
    Ok(Vec::new())
}

pub(super) async fn breach(_: &PassState, _: &Request, _: &Response) -> Result<Option<String>> {
    Ok(None)
}
