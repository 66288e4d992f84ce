use runbook_harness::prelude::*;

#[runbook("shop.owned")]
mod owned {
    use super::*;

    #[preconditions]
    fn data(pass: &mut Pass, case: Case) {
        match case {
            Case::Own => pass.log("own"),
        }
    }
}

runbook_harness::main!();
