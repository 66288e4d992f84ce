use runbook_harness::prelude::*;

#[runbook("shop.fine")]
mod first {}

#[runbook("shop.fine")]
mod second {}

runbook_harness::main!();
