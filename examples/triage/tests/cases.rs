use runbook_harness::Harness;

runbook_harness::main!(Harness::new().pipeline(triage::triage()));
