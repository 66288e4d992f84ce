//! Every kind of function, against a server of the test's. The docs quote this file.

use std::collections::HashMap;

use runbook_harness::prelude::*;

#[shared]
mod shared {
    use super::*;

    #[covers("The audit log says {action}.")]
    async fn audit_line(pass: &Pass, action: &str) -> Result {
        let log = pass.as_role("admin").get("/audit").await?;
        assert_eq!(log.at("/0/action")?, action);
        Ok(())
    }
}

#[runbook(
    "shop.place-order",
    notes = ["Today that takes a second."],
    waive(S03 = "the sandbox of the carrier is down"),
)]
mod place_order {
    use super::*;

    struct Stock {
        before: u32,
    }

    #[preconditions]
    async fn shelf(pass: &mut Pass) -> Result<Stock> {
        let shelf = pass.as_role("admin").post("/shelves", json!({ "stock": 10 })).await?;
        pass.bind("shelf", shelf.at("/id")?);
        pass.defer(async |pass| pass.as_role("admin").delete("/shelves/<shelf>").await.map(drop));
        Ok(Stock { before: shelf.at("/stock")?.to()? })
    }

    #[covers("The stock goes down by {count}.")]
    async fn stock(pass: &Pass, stock: &Stock, count: u32) -> Result {
        let shelf = pass.as_role("admin").get("/shelves/<shelf>").await?;
        pass.log(format!("the shelf held {} before", stock.before));
        assert_eq!(shelf.at("/stock")?, stock.before - count);
        Ok(())
    }

    #[covers("The request is signed.")]
    fn sign(pass: &mut Pass) -> Result {
        let request = pass.request_mut()?;
        let signature: u32 = request.body().iter().map(|&byte| u32::from(byte)).sum();
        request.set_header("X-Signature", signature)
    }

    #[covers("The warehouse gets this message:")]
    async fn message(pass: &Pass, block: &str) -> Result {
        assert_eq!(pass.as_role("admin").get("/outbox").await?.text()?, block);
        Ok(())
    }

    #[placeholder("40 hex digits")]
    fn is_sha1(text: &str) -> bool {
        text.len() == 40 && text.chars().all(|c| c.is_ascii_hexdigit())
    }

    #[step(S02)]
    async fn cancel(pass: &mut Pass) -> Result {
        let order = pass.value("order")?;
        let response = pass.as_caller().delete(format!("/orders/{order}")).any_status().await?;
        match pass.outcome() {
            Outcome::Denied => assert_eq!(response.status(), 403),
            _ => assert_eq!(response.at("/refund")?, 1200),
        }
        Ok(())
    }

    #[cleanup]
    async fn empty_cart(pass: &mut Pass) -> Result {
        pass.as_caller().delete("/cart").await.map(drop)
    }
}

async fn sign_in(pass: &Pass, account: &str) -> Result<Credentials> {
    let session = pass.as_role(account).post("/sessions", json!({ "user": account })).await?;
    Ok(Credentials::bearer(session.at("/key")?))
}

#[runbook_harness::test]
async fn prices_add_up() {
    let prices = HashMap::from([("tea", 400), ("cake", 800)]);
    assert_eq!(prices.values().sum::<u32>(), 1200);
}

runbook_harness::main!(Harness::new().sign_in(sign_in));
