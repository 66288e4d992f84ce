//! What `main!` can be told: where the app is, and how accounts sign in.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use runbook_format::config::AppCommand;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;

use super::{LocalFuture, Pass};
use crate::{Credentials, Json, Result};

type Start = dyn Fn(TcpListener) -> LocalFuture<'static, Result<Server>> + Send + Sync;
type StartMocked =
    dyn Fn(TcpListener, String) -> LocalFuture<'static, Result<Server>> + Send + Sync;
type SignIn =
    dyn for<'a> Fn(&'a Pass, &'a str) -> LocalFuture<'a, Result<Credentials>> + Send + Sync;

/// The settings of a test target, for [`main!`](crate::main). Each replaces the config's.
///
/// `RUNBOOKS_BASE_URL` wins over any app that is set here: none is started then.
#[derive(Default)]
#[must_use]
pub struct Harness {
    pub(crate) base_url: Option<String>,
    pub(crate) command: Option<AppCommand>,
    pub(crate) start: Option<Box<Start>>,
    pub(crate) start_mocked: Option<Box<StartMocked>>,
    pub(crate) sign_in: Option<Box<SignIn>>,
    pub(crate) values: Vec<(String, Json)>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) suite: crate::pipeline::Suite,
}

impl Harness {
    /// Everything as the config has it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the app runs.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Starts the app in the project's root before the first pass, and stops it after the last.
    ///
    /// `{port}` in an argument is a free port. `ready` is a path that answers 2xx once it is up.
    pub fn command(self, command: impl IntoIterator<Item: Into<String>>, ready: &str) -> Self {
        let command = command.into_iter().map(Into::into).collect();
        Self {
            command: Some(AppCommand {
                command,
                ready: Some(ready.into()),
                env: Vec::new(),
                timeout: None,
            }),
            ..self
        }
    }

    /// Starts the app in this process, afresh for each pass, on the listener that `start` is given.
    pub fn in_process(
        self,
        start: impl AsyncFn(TcpListener) -> Result<Server> + Send + Sync + 'static,
    ) -> Self {
        let start = Arc::new(start);
        let start: Box<Start> = Box::new(move |listener| {
            let start = start.clone();
            Box::pin(async move { start(listener).await })
        });
        Self { start: Some(start), ..self }
    }

    /// Starts an [`in_process`](Self::in_process) app for a mocked runbook. `start` also gets the
    /// URL of the pass's mock, which the app is to take for that of its API.
    pub fn mocked(
        self,
        start: impl AsyncFn(TcpListener, String) -> Result<Server> + Send + Sync + 'static,
    ) -> Self {
        let start = Arc::new(start);
        let start: Box<StartMocked> = Box::new(move |listener, upstream| {
            let start = start.clone();
            Box::pin(async move { start(listener, upstream).await })
        });
        Self { start_mocked: Some(start), ..self }
    }

    /// Signs in each account that `harness.signIn` does not list: once in a pass, when it first
    /// sends a request. It is never asked for `anonymous`.
    ///
    /// Within it, requests as that account go unsigned, and the account keeps their cookies.
    pub fn sign_in(
        self,
        sign_in: impl AsyncFn(&Pass, &str) -> Result<Credentials> + Send + Sync + 'static,
    ) -> Self {
        let sign_in = Arc::new(sign_in);
        let sign_in: Box<SignIn> = Box::new(move |pass, account| {
            let sign_in = sign_in.clone();
            Box::pin(async move { sign_in(pass, account).await })
        });
        Self { sign_in: Some(sign_in), ..self }
    }

    /// Gives `<name>` a value in every pass.
    ///
    /// # Panics
    ///
    /// If the value has no JSON form.
    pub fn value(mut self, name: &str, value: impl Serialize) -> Self {
        self.values.push((name.to_owned(), Json::of(value).expect("the value has no JSON form")));
        self
    }

    /// The time for one request: 30 seconds unless set. A function has twice that.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}

/// An in-process app, which stops when its pass ends.
pub struct Server {
    task: AbortHandle,
    pub(crate) state: Option<Box<dyn Any + Send + Sync>>,
}

impl Server {
    /// Runs `serving`, such as `axum::serve(listener, router)`, in the background.
    pub fn new(serving: impl IntoFuture<IntoFuture: Send + 'static>) -> Self {
        let serving = serving.into_future();
        let task = super::worker::runtime().spawn(async { drop(serving.await) });
        Self { task: task.abort_handle(), state: None }
    }

    /// What [`Pass::app`] gives the functions: the app's database, say, or a fake mailer.
    #[must_use]
    pub fn state(mut self, state: impl Any + Send + Sync) -> Self {
        self.state = Some(Box::new(state));
        self
    }

    pub(crate) fn stop(&self) {
        self.task.abort();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
        // The state may hold a pool, which needs a runtime to close.
        let _context = super::worker::runtime().enter();
        self.state = None;
    }
}
