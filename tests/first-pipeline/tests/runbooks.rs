use runbook_harness::prelude::*;

#[runbook("shop.review")]
mod review {
    use super::*;

    #[covers("Its summary is {expected}.")]
    async fn summarised(pass: &Pass, expected: String) -> Result {
        let text = pass.response()?.at("/text")?.to_string();
        assert_eq!(pass.run(&summary::demo(), text).await?, expected);
        Ok(())
    }
}

runbook_harness::main!();
