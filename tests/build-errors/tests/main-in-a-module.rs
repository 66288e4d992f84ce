use runbook_harness::prelude::*;

mod inner {
    runbook_harness::main!();
}

#[runbook("shop.fine")]
mod fine {}

fn main() {}
