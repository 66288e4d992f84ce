//! An app that runs in this process.

use std::any::Any;
use std::fmt::Display;
use std::sync::Arc;

use tokio::task::JoinHandle;

use crate::runtime::{Wait, current_runtime};
use crate::{Error, Result};

/// What [`Server::state`] was given.
pub(crate) type AppState = dyn Any + Send + Sync;

/// An in-process app. It stops when its pass ends, and so does every task that it has spawned.
#[must_use]
pub struct Server {
    serving: Option<JoinHandle<()>>,
    pub(crate) address: Option<String>,
    pub(crate) state: Option<Arc<AppState>>,
}

impl Server {
    /// Runs `serving`, such as `axum::serve(listener, router)`, in the background.
    pub fn new(serving: impl IntoFuture<IntoFuture: Send + 'static>) -> Self {
        let serving = serving.into_future();
        let serving = current_runtime().spawn(async { drop(serving.await) });
        Self { serving: Some(serving), ..Self::spawned() }
    }

    /// For an app that has spawned its own task to serve.
    pub fn spawned() -> Self {
        Self { serving: None, address: None, state: None }
    }

    /// Where an app that binds its own port listens: the port, a socket address, or a base URL.
    pub fn at(self, address: impl Display) -> Self {
        Self { address: Some(address.to_string()), ..self }
    }

    /// What [`Pass::app`](crate::Pass::app) gives the functions: the app's database, say, or a fake mailer.
    ///
    /// It is dropped when the pass ends. A panic then, as of a mock that was not called, fails the run.
    pub fn state(self, state: impl Any + Send + Sync) -> Self {
        Self { state: Some(Arc::new(state)), ..self }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.serving.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// Drops the future that serves, and with it the router and what that holds.
    pub(crate) fn stop_serving(&mut self, wait: &Wait) -> Result {
        let Some(serving) = self.serving.take() else { return Ok(()) };
        serving.abort();
        match wait.block_on(async { Ok(serving.await) })?.map_err(|error| error.try_into_panic()) {
            Err(Ok(panic)) => {
                Err(Error::failed(format!("panicked: {}", runbook_core::text::of_panic(&*panic))))
            }
            _ => Ok(()),
        }
    }
}
