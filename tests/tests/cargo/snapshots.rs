//! What `cargo test` prints and writes for each way in which code can fail.

use std::path::PathBuf;
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Output, Run, Snapshot, step};
use serde_json::json;

const TESTS: &str = r#"
use axum::routing::get;
use runbook_harness::prelude::*;
use std::time::Duration;

#[runbook("shop.covers")]
mod covers {
    use super::*;

    #[covers("The ledger has {count} lines.")]
    fn ledger(pass: &Pass, count: u32) -> Result {
        pass.log("the ledger was read");
        Err(format!("the ledger has {} lines", count + 1).into())
    }

    #[covers("The mail is sent.")]
    fn mail(_: &Pass) -> Result {
        Err(Error::blocked("there is no mail server"))
    }

    #[covers("The total is right.")]
    async fn total(pass: &Pass) -> Result {
        assert_eq!(pass.as_caller().get("/order").await?.at("/total")?, 13);
        Ok(())
    }

    #[covers("The invoice exists.")]
    async fn invoice(pass: &Pass) -> Result {
        pass.as_role("viewer").get("/invoice").await.map(drop)
    }

    #[covers("The order has a buyer.")]
    async fn buyer(pass: &Pass) -> Result {
        pass.as_caller().get("/order").await?.at("buyer").map(drop)
    }

    #[covers("The request is signed.")]
    fn sign(pass: &mut Pass) -> Result {
        pass.request_mut()?.set_header("X Signature", 1)
    }

    #[covers("The coupon is used.")]
    fn coupon(pass: &Pass) -> Result {
        pass.value("coupon").map(drop)
    }
}

#[runbook("shop.by-hand")]
mod by_hand {
    use super::*;

    #[step(S01)]
    async fn order(pass: &mut Pass) -> Result {
        let response = pass.send().await?;
        pass.check(&response).await
    }

    #[placeholder("even number")]
    fn is_even(value: &runbook_harness::Json) -> bool {
        value.to::<u32>().is_ok_and(|number| number % 2 == 0)
    }
}

#[runbook("shop.hung")]
mod hung {
    use super::*;

    #[preconditions]
    fn count(_: &mut Pass) -> Result<u8> {
        Ok(1)
    }

    #[step(S01)]
    async fn waits(_: &mut Pass) -> Result {
        std::future::pending().await
    }

    #[step(S02)]
    fn blocks(_: &mut Pass) -> Result {
        loop { std::thread::park() }
    }

    #[step(S03)]
    fn needs_state(_: &mut Pass, count: &mut u8) {
        assert_eq!(*count, 1);
    }
}

#[runbook("shop.preconditions")]
mod no_shelf {
    use super::*;

    #[preconditions]
    async fn shelf(pass: &mut Pass) -> Result {
        pass.log("making a shelf");
        pass.as_role("admin").post("/shelves", json!({ "stock": 10 })).await.map(drop)
    }
}

#[runbook("shop.cleanup")]
mod left_behind {
    use super::*;

    #[preconditions]
    fn shelf(pass: &mut Pass) -> Result {
        pass.bind("shelf", 4);
        pass.defer(async |pass| pass.as_caller().delete("/shelves/<shelf>").await.map(drop));
        Ok(())
    }

    #[cleanup]
    fn cart(_: &mut Pass) {
        panic!("the cart is stuck");
    }
}

#[runbook("shop.waived", waive(S01 = "the carrier is down", S03 = "it is being rebuilt"))]
mod waived {
    use super::*;

    #[covers("It is logged.")]
    fn logged(pass: &Pass) {
        pass.log("first line");
        pass.log("then the token admin-k3y-9f2c");
    }
}

#[runbook("shop.sign-in")]
mod signing_in {}

#[runbook("shop.crash")]
mod crashing {}

#[runbook("shop.parent")]
mod parent {}

#[runbook_harness::test]
fn plain_passes() {
    assert_eq!("7".parse(), Ok(7));
}

#[runbook_harness::test]
fn plain_panics() {
    assert_eq!("7".parse(), Ok(8), "the plain test fails");
}

#[runbook_harness::test]
async fn plain_returns_an_error() -> Result {
    Ok("x".parse::<u8>().map(drop)?)
}

async fn crash() {
    panic!("no such row");
}

async fn start(listener: TcpListener) -> Result<Server> {
    if std::env::var("FAULT")? == "start" {
        return Err("the database is locked".into());
    }
    let order = async || axum::Json(json!({ "id": 7, "total": 12 }));
    let router = axum::Router::new().route("/order", get(order)).route("/crash", get(crash));
    Ok(Server::new(axum::serve(listener, router)))
}

async fn sign_in(pass: &Pass, account: &str) -> Result<Credentials> {
    match (std::env::var("FAULT")?.as_str(), account) {
        ("sign-in", "admin") => drop(pass.as_role(account).post("/sessions", json!({})).await?),
        ("sign-in", _) => panic!("no password for {account}"),
        _ => {}
    }
    Ok(Credentials::bearer(format!("{account}-k3y-9f2c")))
}

fn timeout() -> Duration {
    Duration::from_secs(if std::env::var("FAULT").unwrap() == "hang" { 1 } else { 60 })
}

runbook_harness::main!(Harness::new().in_process(start).sign_in(sign_in).timeout(timeout()));
"#;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let order = |head: &str, expected: &str| step(head, "GET /order", expected);
    let covers = [
        order("S01", "200. The ledger has 2 lines."),
        order("S02", "200. The mail is sent."),
        order("S03", "200. The total is right."),
        order("S04", "200. The invoice exists."),
        order("S05", "200. The order has a buyer."),
        order("S06 Given: The request is signed.", "200."),
        order("S07", "200. The coupon is used."),
        order("S08", "200. The ledger has `many` lines."),
    ];
    let by_hand = [
        order("S01", "200.\n\n```json\n{ \"id\": \"<even number>\", \"total\": 13 }\n```"),
        order("S02", "200. `id` is `<even number>`. `total` is `<even number>`."),
    ];
    let three = [order("S01", "200."), order("S02", "200."), order("S03", "200.")].concat();
    let waived = [
        order("S01", "201."),
        order("S02 Parents: S01", "200. It is logged."),
        order("S03", "200."),
    ];
    let parent = [
        order("S01", "201.\n- viewer: denied."),
        order("S02 Parents: S01", "200."),
        order("S03 Roles: admin", "200."),
    ];
    let (admin, both) = ("roles: [admin]", "roles: [admin, viewer]");
    let krate = Crate::new("snapshots");
    krate
        .configure(json!({ "signIn": {} }))
        .runbook("shop.covers", admin, &covers.concat())
        .runbook("shop.by-hand", admin, &by_hand.concat())
        .runbook("shop.hung", admin, &three)
        .runbook("shop.preconditions", admin, &three)
        .runbook("shop.cleanup", admin, &order("S01", "200."))
        .runbook("shop.waived", admin, &waived.concat())
        .runbook("shop.sign-in", both, &order("S01", "200."))
        .runbook("shop.crash", admin, &step("S01", "GET /crash", "200."))
        .runbook("shop.parent", both, &parent.concat())
        .write("tests/runbooks.rs", TESTS);
    let program = krate.build();
    (krate, program)
});

/// `fault` names what the harness's own functions do wrong, if anything.
fn run(folder: &Folder, fault: &str, arguments: &[&str]) -> Output {
    let (krate, program) = &*BUILT;
    let mut command = krate.run_in(program, folder);
    command.env("FAULT", fault).env("RUST_BACKTRACE", "0").env("RUNBOOKS_JUNIT", "junit.xml");
    command.args(["--test-threads", "1"]).args(arguments).run()
}

/// The terminal output and the JUnit file of the tests that `filter` selects.
fn terminal_and_junit(fault: &str, filter: &str) -> Snapshot {
    let (folder, mut snapshot) = (Folder::empty(), Snapshot::default());
    snapshot.output(&format!("cargo test -- '{filter}'"), &run(&folder, fault, &[filter]));
    snapshot.section("junit.xml", &folder.read("junit.xml"));
    snapshot
}

/// The same, and then the output of a second run as JSON.
fn all_formats(fault: &str, filter: &str) -> Snapshot {
    let json = run(&Folder::empty(), fault, &[filter, "--format", "json"]);
    let mut snapshot = terminal_and_junit(fault, filter);
    snapshot.output("the same with --format json", &json);
    snapshot
}

#[test]
fn covers_functions_that_fail_block_or_panic() {
    all_formats("none", "shop.covers").assert("covers");
}

#[test]
fn a_step_function_and_a_placeholder() {
    all_formats("none", "shop.by-hand").assert("step_and_placeholder");
}

#[test]
fn functions_that_hang() {
    terminal_and_junit("hang", "shop.hung").assert("hung");
}

#[test]
fn a_preconditions_function_that_fails() {
    all_formats("none", "shop.preconditions").assert("preconditions");
}

#[test]
fn a_cleanup_function_and_a_deferred_one_that_fail() {
    all_formats("none", "shop.cleanup").assert("cleanup");
}

#[test]
fn waived_steps_and_the_log_of_a_step_that_passes() {
    all_formats("none", "shop.waived").assert("waived");
}

#[test]
fn a_sign_in_function_that_fails() {
    all_formats("sign-in", "shop.sign-in").assert("sign_in");
}

#[test]
fn an_app_that_does_not_start() {
    all_formats("start", "shop.crash").assert("app_does_not_start");
}

#[test]
fn a_handler_that_panics() {
    all_formats("none", "shop.crash").assert("handler_panics");
}

#[test]
fn a_failed_parent_with_and_without_a_filter() {
    all_formats("none", "shop.parent").assert("failed_parent");
    all_formats("none", "shop.parent::S02").assert("failed_parent_filtered_out");
}

#[test]
fn plain_tests() {
    let mut snapshot = Snapshot::default();
    for format in ["pretty", "terse", "json"] {
        let output = run(&Folder::empty(), "none", &["plain", "--format", format]);
        snapshot.output(&format!("cargo test -- plain --format {format}"), &output);
    }
    snapshot.assert("plain_tests");
}
