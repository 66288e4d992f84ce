use axum::{Router, routing::get};
use runbook_harness::prelude::*;

/// Starts the app, afresh for each pass. Open its pools here, and undo things in `launch.teardown`.
async fn start(launch: Launch) -> Result<Server> {
    // Put your own router here.
    let router = Router::new().route("/health", get(async || "ok"));

    Ok(Server::new(axum::serve(launch.listener()?, router)))
}
