use runbook_harness::prelude::*;

#[runbook("shop.fine", waive(S07 = "not today"))]
mod fine {
    use super::*;

    #[step(S02)]
    fn second(pass: &mut Pass) {
        pass.log("hello");
    }
}

runbook_harness::main!();
