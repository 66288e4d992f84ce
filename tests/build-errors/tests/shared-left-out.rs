use runbook_harness::prelude::*;

#[cfg(any())]
#[shared]
mod shared {
    #[covers("An e-mail goes to {address}.")]
    fn mail(pass: &Pass, address: &str) {
        pass.log(address);
    }
}

runbooks!("shop.mail");

runbook_harness::main!();
