use runbook_harness::prelude::*;

#[runbook("shop.mail", notes = ["It is slow."])]
mod mail {
    use super::*;

    #[covers("An e-mail goes to {address}.")]
    fn empty(_: &Pass, address: &str) -> Result {
        Ok(())
    }

    #[covers("A letter goes to {address}.")]
    fn unused_value(_: &Pass, adress: &str) {
        assert!(adress.is_empty());
    }

    #[covers("{anything}.")]
    fn no_word(_: &Pass, anything: &str) {
        assert!(anything.is_empty());
    }

    #[cleanup]
    fn no_state(_: &Pass, state: &u8) {}

    #[cleanup]
    fn no_pass() {}

    #[placeholder("sha")]
    fn unused(text: &str) -> bool {
        text.len() == 40
    }
}

runbook_harness::main!();
