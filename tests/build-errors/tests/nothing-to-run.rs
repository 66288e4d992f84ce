use runbook_harness::prelude::*;

#[runbook("shop.placeholder")]
mod placeholder {}

#[runbook("shop.empty")]
mod empty {}

runbooks!("!shop.empty");

runbook_harness::main!();
