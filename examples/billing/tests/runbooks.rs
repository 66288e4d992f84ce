use billing::{Billing, Mail};
use runbook_harness::prelude::*;

// Every runbook that has no module below needs no code.
runbooks!("billing.*");

#[runbook("billing.issue-invoice")]
mod issue_invoice {
    use super::*;

    #[covers("An e-mail {subject} goes to {address}.")]
    fn one_mail(pass: &Pass, subject: String, address: String) -> Result {
        assert_eq!(pass.app::<Billing>()?.mailer.take(), [Mail { to: address, subject }]);
        Ok(())
    }

    #[covers("No e-mail goes out.")]
    fn no_mail(pass: &Pass) -> Result {
        assert_eq!(pass.app::<Billing>()?.mailer.take(), []);
        Ok(())
    }
}

#[runbook("billing.edit-draft")]
mod edit_draft {
    use super::*;

    #[preconditions]
    async fn draft(pass: &mut Pass, case: Case) -> Result {
        let owner = match case {
            Case::Own if matches!(pass.role(), "admin" | "clerk") => pass.role(),
            Case::Own | Case::Foreign => "colleague",
        };
        let lines = json!([{ "quantity": 1, "price": 5000 }]);
        let draft = json!({ "client": "Acme", "email": "pay@acme.test", "lines": lines });
        let created = pass.as_role(owner).post("/invoices", draft).await?;
        pass.bind("id of the draft", created.at("/id")?);
        Ok(())
    }
}

#[runbook("billing.pay-invoice")]
mod pay_invoice {
    use super::*;

    #[step(S04)]
    async fn pay_twice_at_once(pass: &mut Pass) -> Result {
        let (first, second) = tokio::try_join!(pass.send(), pass.send())?;
        let (paid, refused) = if first.status() == 201 { (first, second) } else { (second, first) };
        assert_eq!(refused.status(), 409);
        pass.check(&paid).await
    }
}

async fn start(listener: TcpListener) -> Result<Server> {
    let billing = Billing::open()?;
    Ok(Server::new(axum::serve(listener, billing.router())).state(billing))
}

async fn sign_in(pass: &Pass, account: &str) -> Result<Credentials> {
    Ok(Credentials::bearer(pass.app::<Billing>()?.token(account)?))
}

runbook_harness::main!(Harness::new().in_process(start).sign_in(sign_in));
