//! `Given:`, rows, waits and includes, where functions are in play.

use runbook_tests::{Crate, Mock, Run, reply, states, step};

const TESTS: &str = r#"
use runbook_harness::prelude::*;

#[runbook("shop.flow")]
mod flow {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    static LOOKS: AtomicUsize = AtomicUsize::new(0);

    #[covers("The mail arrives.")]
    async fn mail(_: &Pass) {
        assert_eq!(LOOKS.fetch_add(1, Ordering::Relaxed) % 3, 2);
    }

    #[covers("A bell rings.")]
    fn bell(_: &Pass) -> Result {
        Err("it is silent".into())
    }

    #[covers("An order exists.")]
    async fn order(pass: &Pass) -> Result {
        pass.bind("order", 7);
        pass.as_caller().get("/order").await.map(drop)
    }

    #[covers("The request is signed.")]
    fn sign(pass: &mut Pass) -> Result {
        pass.request_mut()?.set_header("X-Signature", "yes")
    }

    #[step(S03)]
    async fn by_hand(pass: &mut Pass) -> Result {
        let response = pass.send().await?;
        pass.check(&response).await
    }

    #[step(S04)]
    async fn never_checks(pass: &mut Pass) -> Result {
        pass.send().await.map(drop)
    }
}

runbook_harness::main!();
"#;

#[test]
fn functions_run_in_turn_and_an_edit_of_an_included_file_rebuilds() {
    let (krate, mock) = (Crate::new("flow"), Mock::new(|_| reply(200, "")));
    let given =
        "Given: An order exists.\nGiven: It is paid:\n\n```http\nPUT /paid/<order>\n```\n\n";
    let before = format!(
        "{given}For each row:\n\n| n |\n|---|\n| 1 |\n| 2 |\n\nWait 1 ms. The request is signed.\n"
    );
    let expected = "200. Read-back: `GET /stock` is unchanged. Wait 1 ms. Within 30 seconds, the mail arrives.";
    let body = [
        "## Preconditions\n\n- Include `_shared/shop.md`.\n\n## Steps\n\n".into(),
        step(&format!("S01 {before}"), "POST /<n>", expected),
        step("S02", "POST /bell", "200. Within 50 ms, a bell rings."),
        step(&format!("S03 {before}"), "POST /<n>", expected),
        step("S04", "POST /mail", "200. Within 30 seconds, the mail arrives."),
    ];
    let shared = "docs/runbooks/_shared/shop.md";
    krate
        .runbook("shop.flow", "roles: [admin]", &body.concat())
        .write(shared, "- A shop:\n\n  ```http\n  PUT /shop\n  ```\n")
        .write("tests/runbooks.rs", TESTS);
    let test = || krate.cargo(&["test"]).env("RUNBOOKS_BASE_URL", &mock.url).run();
    let output = test();
    let states: Vec<_> =
        states(output.shows("after 50ms: it is silent").hides("panick")).into_values().collect();
    assert_eq!(states, ["passed", "failed", "passed", "passed"], "{}", output.all());
    let rows =
        "GET /order, PUT /paid/7, GET /stock, POST /1, GET /stock, GET /stock, POST /2, GET /stock";
    assert_eq!(
        mock.lines().join(", "),
        format!("PUT /shop, {rows}, POST /bell, {rows}, POST /mail")
    );
    assert_eq!(mock.seen().iter().filter(|seen| seen.header("x-signature").is_some()).count(), 4);

    krate.edit(shared, "/shop", "/shop/{id}");
    test().exited(101).shows("could not compile").shows("_shared/shop.md:4:");
}
