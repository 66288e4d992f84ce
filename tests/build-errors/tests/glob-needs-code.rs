use runbook_harness::prelude::*;

runbooks!("shop.fine", "shop.mai*");

runbook_harness::main!();
