//! `harness.openapi` under `cargo test`, where it needs a feature.

use runbook_tests::{Crate, Run, states, step};
use serde_json::json;

const TESTS: &str = r#"
use axum::routing::get;
use runbook_harness::prelude::*;

#[runbook("shop.flow")]
mod flow {}

const DOCUMENT: &str = "paths: { '/{name}': { get: { responses: { 200: {} } } } }";

async fn start(launch: Launch) -> Result<Server> {
    let router = axum::Router::new().route("/api.yaml", get(async || DOCUMENT));
    Ok(Server::new(axum::serve(launch.listener()?, router)))
}

runbook_harness::main!(Harness::new().app(start));
"#;

#[test]
fn an_in_process_app_is_held_against_its_own_document_but_only_with_the_feature() {
    let krate = Crate::new("openapi");
    let steps = step("S01", "GET /api.yaml", "200.") + &step("S02", "GET /other", "404.");
    krate
        .configure(json!({ "openapi": "/api.yaml" }))
        .runbook("shop.flow", "roles: [admin]", &steps)
        .write("tests/runbooks.rs", TESTS);
    let test = || krate.cargo(&["test", "--test", "runbooks"]).run();
    test().exited(101).shows("needs the feature `openapi`");

    let harness = "runbook-harness.features = [\"openapi\"]\nrunbook-harness.path";
    krate.edit("Cargo.toml", "runbook-harness.path", harness);
    let output = test();
    assert_eq!(
        Vec::from_iter(states(&output).into_values()),
        ["passed", "failed"],
        "{}",
        output.all()
    );
    output.shows("the 404 of GET /{name} breaks /api.yaml:1");
}
