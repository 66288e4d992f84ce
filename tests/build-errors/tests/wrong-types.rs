use runbook_harness::prelude::*;

#[runbook("shop.mail")]
mod mail {
    use super::*;

    #[preconditions]
    fn count(_: &mut Pass) -> Result<u8> {
        Ok(1)
    }

    #[covers("An e-mail goes to {address}.")]
    fn returns_a_bool(_: &Pass, address: &str) -> bool {
        address.is_empty()
    }

    #[cleanup]
    fn other_state(_: &Pass, name: &String) {}
}

runbook_harness::main!();
