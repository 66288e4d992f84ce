use runbook_harness::prelude::*;

#[path = "modules/more.rs"]
mod more;

#[runbook("shop.fine")]
mod fine {
    #[test]
    fn inner() {}
}

#[tokio::test]
async fn outer() {}

runbook_harness::main!();
