//! An app with a set-up for the run and a teardown for each pass. It notes what happens in the file
//! `events`, and the variable `FAULT` picks what goes wrong.

use std::io::Write;
use std::sync::{Arc, LazyLock};

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use runbook_harness::prelude::*;

fn is_fault(name: &str) -> bool {
    std::env::var("FAULT").is_ok_and(|fault| fault == name)
}

fn note(event: &str) {
    let mut file = std::fs::File::options().create(true).append(true).open("events").unwrap();
    file.write_all(format!("{event}\n").as_bytes()).unwrap();
}

async fn stage(name: &str) -> Result {
    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    note(name);
    if is_fault(name) { Err(Error::failed(format!("{name} broke"))) } else { Ok(()) }
}

/// Like a mock that verifies itself.
struct Verifies(&'static str);

impl Drop for Verifies {
    fn drop(&mut self) {
        assert!(!is_fault(self.0), "{} broke", self.0);
    }
}

/// Each task that never ends holds a clone.
static TASKS: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

async fn orders(Path(name): Path<String>) -> StatusCode {
    tracing::info!("looking for {name}");
    tracing::info!("SELECT *\n    FROM orders");
    if is_fault("hang") {
        note("hanging");
        std::future::pending::<()>().await;
    }
    if is_fault("background") {
        let _ = tokio::spawn(async { panic!("the mailer is down") }).await;
    }
    if is_fault("query") && name == "7" {
        tracing::error!("no table `orders` at postgres://app:hunter2-pass@db/shop");
        return StatusCode::INTERNAL_SERVER_ERROR;
    }
    StatusCode::OK
}

async fn set_up(run: Run) -> Result {
    run.teardown(async || stage("run down").await);
    run.bind("template", format!("template-{}", run.unique()))?;
    stage("run up").await
}

async fn start(launch: Launch) -> Result<Server> {
    assert!(launch.value("template")?.text().starts_with("template-"));
    launch.teardown(async || stage("app down").await);
    stage("app up").await?;
    note(&format!("tasks alive: {}", Arc::strong_count(&TASKS) - 1));
    let held = (TASKS.clone(), Verifies("task"));
    tokio::spawn(async move {
        let _held = held;
        std::future::pending::<()>().await
    });
    // An honest app may have a task that panics once its channel closes.
    let (sender, mut jobs) = tokio::sync::mpsc::channel::<()>(1);
    tokio::spawn(async move { jobs.recv().await.unwrap() });

    let router = axum::Router::new().route("/orders/{name}", get(orders));
    let router = router.layer(axum::Extension(Arc::new((Verifies("router"), sender))));
    if let Ok(port) = std::env::var("OWN_PORT") {
        let listener = TcpListener::bind(format!("127.0.0.1:{port}")).await?;
        let address = listener.local_addr()?;
        tokio::spawn(async { axum::serve(listener, router).await });
        return Ok(Server::spawned().at(address));
    }
    Ok(Server::new(axum::serve(launch.listener()?, router)).state(Verifies("state")))
}

runbooks!("*");

runbook_harness::main!(Harness::new().set_up(set_up).app(start));
