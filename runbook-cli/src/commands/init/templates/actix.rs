use actix_web::{App, HttpResponse, HttpServer, web};
use runbook_harness::prelude::*;

/// Starts the app, afresh for each pass. Open its pools here, and undo things in `launch.teardown`.
async fn start(launch: Launch) -> Result<Server> {
    let logs = launch.logs();
    let app = move || {
        logs.capture_this_thread();
        // Put your own app here.
        App::new().route("/health", web::get().to(HttpResponse::Ok))
    };

    // Many passes run at once, so each has one worker. With signals, Ctrl-C would stop the app
    // before Cleanup.
    let server = HttpServer::new(app).workers(1).disable_signals();
    let server = server.listen(launch.std_listener()?)?.run();
    // Before version 2.9.2, actix-server keeps its threads when it is only dropped.
    let handle = server.handle();
    launch.teardown(async move || {
        handle.stop(false).await;
        Ok(())
    });
    Ok(Server::new(server))
}
