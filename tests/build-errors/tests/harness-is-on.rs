use runbook_harness::prelude::*;

#[runbook("shop.fine")]
mod fine {}

runbook_harness::main!();
