use axum::{Router, routing::get};
use runbook_harness::prelude::*;

/// Starts the app, afresh for each pass. Open its pools here, and undo things in `launch.teardown`.
async fn start(launch: Launch) -> Result<Server> {
    // Put your own router here.
    let router = Router::new().route("/health", get(|| async { "ok" }));

    let server = axum::Server::from_tcp(launch.std_listener()?)?;
    Ok(Server::new(server.serve(router.into_make_service())))
}
