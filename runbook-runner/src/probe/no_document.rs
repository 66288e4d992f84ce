//! Stands in for the OpenAPI document where the feature `openapi` is off, and no config can name one.

use serde_json::Value;

use super::model::Oddity;
use crate::pass::PassState;
use crate::{Request, Response};

pub(super) fn is_open(_: &PassState, _: &Request) -> bool {
    false
}

pub(super) fn sample_body(_: &PassState, _: &Request) -> Option<Value> {
    None
}

pub(super) fn oddities(_: &PassState, _: &Request) -> Vec<Oddity> {
    Vec::new()
}

pub(super) fn read_only(_: &PassState, _: &Request) -> Vec<(Vec<String>, Vec<Value>)> {
    Vec::new()
}

pub(super) fn breach(_: &PassState, _: &Request, _: &Response) -> Option<String> {
    None
}
