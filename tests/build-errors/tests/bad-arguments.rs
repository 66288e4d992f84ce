use runbook_harness::prelude::*;

#[runbook]
mod no_id {}

#[runbook("shop.fine", waive(S01))]
mod no_reason {}

#[runbook("shop.fine", skip)]
mod unknown {}

#[runbook("shop.fine")]
fn not_a_module() {}

runbook_harness::main!();
