use runbook_harness::Harness;

runbook_harness::main!(Harness::new().pipeline(summary::demo()));
