//! The `json` block after a claim, as the claim's function holds a value against it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use runbook_core::json::Json;
use runbook_format::phrases::api::Checks;
use serde::Serialize;

use crate::Result;
use crate::pass::{PassState, check_value};

/// The `json` block that follows a claim. A `#[covers]` function takes it as `block: Block`.
///
/// A function that ends without a call of [`Block::check`] fails.
#[derive(Clone)]
pub struct Block {
    pass: Arc<PassState>,
    checks: Arc<Checks>,
    was_used: Arc<AtomicBool>,
}

impl Block {
    pub(super) fn new(pass: Arc<PassState>, checks: Arc<Checks>) -> Self {
        Self { pass, checks, was_used: Arc::default() }
    }

    /// Holds `value` against the block, as the body of a response is: with its types and names.
    ///
    /// Only a value that fits captures, so a function may try several.
    pub fn check(&self, value: impl Serialize) -> Result {
        self.was_used.store(true, Ordering::Relaxed);
        check_value(&self.pass, &self.checks, &Json::of(value)?)
    }

    pub(super) fn was_used(&self) -> bool {
        self.was_used.load(Ordering::Relaxed)
    }
}
