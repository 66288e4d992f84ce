use runbook_harness::prelude::*;

#[runbook("shop.unchecked")]
mod unchecked {}

runbook_harness::main!();
