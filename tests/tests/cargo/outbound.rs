//! The calls that an in-process app makes to its upstreams, with a mock for each pass.

use runbook_tests::{Crate, Run, states, step};
use serde_json::json;

const TESTS: &str = r#"
use std::io::{Read, Write};

use axum::http::StatusCode;
use axum::routing::post;
use runbook_harness::prelude::*;

#[runbook("shop.flow")]
mod flow {
    use super::*;

    #[step(S03)]
    async fn by_hand(pass: &mut Pass) -> Result {
        assert_eq!(pass.upstream_url("payments")?, pass.app::<String>()?);
        assert!(pass.upstream_url("paymnets").is_err());
        let response = pass.send().await?;
        pass.check(&response).await
    }
}

fn call(url: &str, path: &str) -> StatusCode {
    let mut stream = std::net::TcpStream::connect(&url["http://".len()..]).unwrap();
    write!(stream, "POST {path} HTTP/1.1\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer[9..12].parse().unwrap()
}

async fn start(launch: Launch) -> Result<Server> {
    let fault = std::env::var("FAULT").unwrap_or_default();
    let url = if fault == "untold" { String::new() } else { launch.upstream_url("payments")? };
    let (payments, times) = (url.clone(), if fault == "twice" { 2 } else { 1 });
    let charge = move || (0..times).map(|_| call(&payments, "/charges")).last().unwrap();
    let router = axum::Router::new()
        .route("/pay", post(async move || tokio::task::spawn_blocking(charge).await.unwrap()))
        .route("/ping", post(async |hook: String| {
            tokio::task::spawn_blocking(move || call(&hook, "/ping"));
        }));
    Ok(Server::new(axum::serve(launch.listener()?, router)).state(url))
}

runbook_harness::main!(Harness::new().app(start));
"#;

#[test]
fn each_pass_has_its_own_mocks_and_a_wrong_app_goes_red() {
    let krate = Crate::new("outbound");
    let charge = "The app sends `POST /charges` to payments.";
    let given = "Given: payments answers `POST /charges` with 502.";
    let steps = [
        step("S01", "POST /pay", &format!("200. {charge}")),
        step("S02", "POST /ping\n\n<hooks url>", "200. The app sends `POST /ping` to hooks."),
        step(&format!("S03 {given}"), "POST /pay", &format!("502. {charge}")),
    ];
    krate
        .configure(json!({ "upstreams": { "payments": {}, "hooks": {} } }))
        .runbook("shop.flow", "roles: [admin, viewer]", &steps.concat())
        .write("tests/runbooks.rs", TESTS);
    let program = krate.build();
    for (fault, first, third) in
        [("", "passed", "passed"), ("twice", "failed", "failed"), ("untold", "blocked", "failed")]
    {
        let output = krate.command(&program).env("FAULT", fault).run();
        let states = Vec::from_iter(states(&output).into_values());
        assert_eq!(states, [first, first, "passed", "passed", third, third], "{}", output.all());
        output.exited(if fault.is_empty() { 0 } else { 101 });
    }

    krate.edit("docs/runbooks/shop/flow.md", "to hooks", "to hook");
    let output = krate.cargo(&["test", "--test", "runbooks", "--no-run"]).run();
    output.exited(101).shows("there is no upstream \"hook\"").shows("did you mean `hooks`?");
}
