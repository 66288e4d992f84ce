macro_rules! functions {
    () => {
        #[runbook_harness::shared]
        mod shared {}
    };
}

functions!();

runbook_harness::main!();
