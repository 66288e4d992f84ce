use runbook_harness::prelude::*;

#[runbook("shop.invalid")]
mod invalid {}

runbook_harness::main!();
