//! Starts a pass's app on a runtime of its own, so that nothing of it outlives the pass.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runbook_core::lock;
use tokio::runtime::Runtime;

use super::harness::Harness;
use super::launch::Launch;
use crate::app::accepts_connections;
use crate::http::BaseUrl;
use crate::pass::{OwnApp, PassState};
use crate::runtime::{Log, Teardowns, Wait, app_runtime};
use crate::{Error, Result, Server};

/// How long the end of a pass waits for the app's blocking tasks, which cannot be stopped.
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

/// The addresses that apps have bound themselves, while their passes run.
static TAKEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// The set-up of the app's [`Fixture`](crate::runtime::Fixture).
pub(super) fn start(
    pass: Arc<PassState>,
    harness: &Harness,
    mock_url: Option<String>,
    teardowns: &Teardowns,
    wait: &Wait,
) -> Result {
    let context = pass.context.clone();
    let log = context.app_log.clone();
    crate::runtime::capture_this_thread(&log);
    let runtime = app_runtime(&log)?;
    let handle = runtime.handle().clone();
    teardowns.push(move |_| shut_down(runtime, &log).map_err(while_stopping));
    let _context = handle.enter();

    // These stand before the user's teardowns, and so run after them.
    let slot = Rc::new(RefCell::new(Server::spawned()));
    let (for_state, for_serving) = (slot.clone(), slot.clone());
    teardowns.push(move |wait| {
        drop(for_state.replace(Server::spawned()));
        let_tasks_react(wait)
    });
    teardowns.push(move |wait| for_serving.borrow_mut().stop_serving(wait).map_err(while_stopping));

    let port = Rc::default();
    let launch = Launch { pass, teardowns: teardowns.clone(), port: Rc::clone(&port), mock_url };
    let own_app = wait.block_on(async {
        let server = harness.start_app(launch).await?;
        let base = base_url(&server, port.get().copied(), teardowns).await;
        let state = server.state.as_ref().map(Arc::downgrade);
        *slot.borrow_mut() = server;
        Ok(OwnApp { base: base?, state })
    })?;
    context.own_app.get_or_init(|| own_app);
    #[cfg(feature = "tracing")]
    crate::runtime::events::capture_other_threads();
    Ok(())
}

/// `port` is that of the listener which the app has taken, if it has.
async fn base_url(server: &Server, port: Option<u16>, teardowns: &Teardowns) -> Result<BaseUrl> {
    let Some(address) = &server.address else {
        let help = "serve on `launch.listener()`, or name the app's own port with `Server::at`";
        let port =
            port.ok_or_else(|| Error::blocked("it does not say where it listens").help(help));
        return Ok(BaseUrl::local(port?)?);
    };
    let base = parse_address(address)?;
    let origin = base.url().origin().ascii_serialization();
    if !lock(&TAKEN).insert(origin.clone()) {
        return Err(Error::blocked(format!("the app of another pass listens at {origin}"))
            .help("let it bind port 0 and ask it for the port, or run with `--test-threads 1`"));
    }
    teardowns.push(move |_| {
        lock(&TAKEN).remove(&origin);
        Ok(())
    });
    // It may bind only once it is polled.
    while !accepts_connections(&base).await {
        if server.has_ended() {
            return Err(Error::blocked(format!("it ended before it listened at {address}")));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Ok(base)
}

fn parse_address(address: &str) -> Result<BaseUrl, String> {
    match (address.parse::<u16>(), address.parse::<SocketAddr>()) {
        (Ok(port), _) => BaseUrl::local(port),
        (_, Ok(socket)) if socket.ip().is_unspecified() => BaseUrl::local(socket.port()),
        _ if address.contains("://") => BaseUrl::parse(address),
        _ => BaseUrl::parse(&format!("http://{address}")),
    }
}

/// A task that unwraps what it receives panics when its sender is dropped. That says nothing of the
/// app, so it should happen before [`shut_down`] counts panics.
fn let_tasks_react(wait: &Wait) -> Result {
    wait.block_on(async {
        if tokio::runtime::Handle::current().metrics().num_alive_tasks() > 0 {
            tokio::time::sleep(Duration::from_millis(2)).await;
            let _ = tokio::spawn(tokio::task::yield_now()).await;
        }
        Ok(())
    })
}

/// Drops every task. One of them may hold the last handle of a mock that verifies itself.
fn shut_down(runtime: Runtime, log: &Log) -> Result {
    let start = Instant::now();
    runtime.shutdown_timeout(SHUTDOWN_TIME);
    log.panics_since(start).into_iter().next().map_or(Ok(()), |panic| Err(Error::failed(panic)))
}

fn while_stopping(error: Error) -> Error {
    error.within("stopping the app")
}
