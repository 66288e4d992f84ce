use runbook_harness::prelude::*;

#[runbook("shop.fine")]
mod fine {}

fn main() {}
