use runbook_harness::prelude::*;

#[shared]
mod shared {
    use super::*;

    #[covers("No runbook says this.")]
    fn unused(_: &Pass, _: &u8, _: Case) {
        todo!()
    }

    #[placeholder("nowhere")]
    fn nowhere(text: &str) -> bool {
        text.is_empty()
    }

    #[step(S01)]
    fn step(_: &mut Pass) {
        todo!()
    }

    struct Case;
}

runbooks!("shop.mail");

runbook_harness::main!();
