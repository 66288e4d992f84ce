use runbook_harness::prelude::*;

#[runbook("shop.fnie")]
mod fine {}

runbooks!("stock.*");

runbook_harness::main!();
