//! What `main!` can be told: where the app is, and how accounts sign in.

use std::sync::Arc;
use std::time::Duration;

use runbook_core::json::Json;
use runbook_format::config::AppCommand;
use serde::Serialize;
use tokio::net::TcpListener;

use super::launch::Launch;
use super::pass::{LocalFuture, Pass, SignInFunction};
use crate::environment::Overrides;
use crate::set_up::{Run, SetUpFunction};
use crate::{Credentials, Error, Result, Server};

type Start = dyn Fn(Launch) -> LocalFuture<'static, Result<Server>> + Send + Sync;

/// The settings of a test target, for `main!`. Each replaces the config's.
///
/// `RUNBOOKS_BASE_URL` wins over any app that is set here: none is started then.
#[derive(Default)]
#[must_use]
pub struct Harness {
    pub(crate) overrides: Overrides,
    start: Option<Box<Start>>,
    start_mocked: Option<Box<Start>>,
    pub(crate) set_up: Option<Arc<SetUpFunction>>,
    pub(crate) sign_in: Option<Arc<SignInFunction>>,
    #[cfg(feature = "pipeline")]
    pub(crate) suite: runbook_pipeline::host::Suite,
}

impl Harness {
    /// Everything as the config has it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the app runs.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.overrides.app.base_url = Some(url.into());
        self
    }

    /// Starts the app in the project's root before the first pass, and stops it after the last.
    ///
    /// `{port}` in an argument is a free port. `ready` is a path that answers 2xx once it is up.
    pub fn command(mut self, command: impl IntoIterator<Item: Into<String>>, ready: &str) -> Self {
        let command = command.into_iter().map(Into::into).collect();
        let ready = Some(ready.into());
        self.overrides.app.command =
            Some(AppCommand { command, ready, env: Vec::new(), timeout: None });
        self
    }

    /// Starts the app in this process, afresh for each pass.
    ///
    /// Each app has a tokio runtime of its own, which ends with its pass. So `start` should open its
    /// own pools and clients, as a `#[tokio::test]` would.
    pub fn app(
        mut self,
        start: impl AsyncFn(Launch) -> Result<Server> + Send + Sync + 'static,
    ) -> Self {
        self.overrides.app.is_in_process = true;
        Self { start: Some(boxed(start)), ..self }
    }

    /// The short form of [`app`](Self::app), for an app that needs only a listener.
    pub fn in_process(
        self,
        start: impl AsyncFn(TcpListener) -> Result<Server> + Send + Sync + 'static,
    ) -> Self {
        self.app(async move |launch: Launch| start(launch.listener()?).await)
    }

    /// Starts an in-process app for a mocked ui runbook. `start` also gets the URL of the pass's
    /// mock, which the app is to take for that of its API.
    pub fn mocked(
        self,
        start: impl AsyncFn(TcpListener, String) -> Result<Server> + Send + Sync + 'static,
    ) -> Self {
        let start = boxed(async move |launch: Launch| {
            start(launch.listener()?, launch.mock_url.unwrap_or_default()).await
        });
        Self { start_mocked: Some(start), ..self }
    }

    /// Runs once before the first pass, also under nextest, and has two minutes for it. Its failure
    /// blocks every cell.
    pub fn set_up(self, set_up: impl AsyncFn(Run) -> Result + Send + Sync + 'static) -> Self {
        let set_up = Arc::new(set_up);
        let set_up: Arc<SetUpFunction> = Arc::new(move |run| {
            let set_up = set_up.clone();
            Box::pin(async move { set_up(run).await })
        });
        Self { set_up: Some(set_up), ..self }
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
        let sign_in: Arc<SignInFunction> = Arc::new(move |pass, account| {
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
        let value = Json::of(value).expect("the value cannot be serialized as JSON");
        self.overrides.values.push((name.to_owned(), value));
        self
    }

    /// The time for one request: 30 seconds unless set. A function has twice that.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.overrides.timeout = Some(timeout);
        self
    }

    pub(super) async fn start_app(&self, launch: Launch) -> Result<Server> {
        match (&launch.mock_url, &self.start, &self.start_mocked) {
            (None, Some(start), _) | (Some(_), _, Some(start)) => start(launch).await,
            (None, None, _) => Err(Error::blocked("the harness has no `app` function")),
            (Some(_), _, None) => Err(Error::blocked("the app is not told the mock's URL")
                .help("give the harness a `mocked` function")),
        }
    }
}

fn boxed(start: impl AsyncFn(Launch) -> Result<Server> + Send + Sync + 'static) -> Box<Start> {
    let start = Arc::new(start);
    Box::new(move |launch| {
        let start = start.clone();
        Box::pin(async move { start(launch).await })
    })
}
