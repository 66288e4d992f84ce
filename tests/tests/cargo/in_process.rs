//! An app in the test's own process: what code sends it, and what is seen of its panic.

use runbook_tests::{Crate, Run, states, step};
use serde_json::json;

const TESTS: &str = r#"
use axum::http::HeaderMap;
use axum::routing::{get, post};
use runbook_harness::prelude::*;

#[runbook("shop.flow")]
mod flow {
    use super::*;

    #[covers("The body is JSON from code.")]
    fn as_json(pass: &mut Pass) -> Result {
        pass.request_mut()?.set_json(json!([1]))
    }

    #[covers("Then it is replaced.")]
    fn as_bytes(pass: &mut Pass) -> Result {
        let request = pass.request_mut()?;
        request.set_body([b"was ", request.body()].concat());
        Ok(())
    }

    #[step(S03)]
    async fn missing(pass: &mut Pass) -> Result {
        assert_eq!((pass.send().await?.status(), pass.expected_status()), (404, Some(404)));
        Ok(())
    }
}

async fn echo(headers: HeaderMap, body: String) -> String {
    let header = |name| headers[name].to_str().unwrap();
    format!("{} {} {} {body}", header("authorization"), header("x-tenant"), header("content-type"))
}

async fn crash(headers: HeaderMap) {
    panic!("no row for {:?}", headers["x-tenant"]);
}

async fn start(listener: TcpListener) -> Result<Server> {
    let router = axum::Router::new().route("/echo", post(echo)).route("/crash", get(crash));
    Ok(Server::new(axum::serve(listener, router)))
}

async fn sign_in(_: &Pass, _: &str) -> Result<Credentials> {
    Ok(Credentials::bearer("k3y-one").and_header("X-Tenant", "k3y-two"))
}

runbook_harness::main!(Harness::new().in_process(start).sign_in(sign_in));
"#;

#[test]
fn code_shapes_the_request_and_a_handlers_panic_shows_in_its_cell() {
    let krate = Crate::new("in-process");
    let steps = [
        step(
            "S01 Given: The body is JSON from code. Then it is replaced.",
            "POST /echo",
            "200. The body is `Bearer k3y-one k3y-two application/json was [1]`.",
        ),
        step("S02", "GET /crash", "200."),
        step("S03", "GET /missing", "404."),
    ];
    krate
        .configure(json!({ "signIn": {} }))
        .runbook("shop.flow", "roles: [admin]", &steps.concat())
        .write("tests/runbooks.rs", TESTS);
    let output = krate.command(krate.build()).run();
    assert_eq!(
        states(output.exited(101)).into_values().collect::<Vec<_>>(),
        ["passed", "failed", "passed"],
        "{}",
        output.all()
    );
    let (_, help) =
        output.stdout.split_once("meanwhile, a task panicked at tests/runbooks.rs:").unwrap();
    assert!(help.lines().next().unwrap().ends_with("no row for \"***\""), "{help}");
}
