use runbook_harness::prelude::*;

runbooks!("*");

runbook_harness::main!();
