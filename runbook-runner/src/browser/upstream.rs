//! The mock of the upstream API in a mocked pass, and the checks of what it was sent.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runbook_core::lock;
use runbook_format::StepId;
use runbook_format::fixtures::{Call, Fixtures};
use runbook_format::pattern::Pattern;
use runbook_format::phrases::api::Checks;
use runbook_format::request::Request;

use super::fixture_replies::{self, MockState};
use crate::app::require_mock_in;
use crate::environment::Environment;
use crate::mock::{Journal, MockServer};
use crate::pass::{Checker, PassContext, PassState, UserThread};
use crate::{Error, Response, Result};

pub(crate) struct Upstream {
    state: Arc<Mutex<MockState>>,
    server: MockServer,
}

impl Upstream {
    pub(super) async fn start(context: &PassContext) -> Result<Self> {
        let environment = &context.environment;
        let fixtures = Fixtures::load(&environment.project, &context.runbook, &context.plan);
        let fixtures = fixtures.map_err(Error::blocked)?;
        let state = Arc::new(Mutex::new(MockState { fixtures, ..MockState::default() }));
        let server = MockServer::start(port(environment)?, state.clone()).await?;
        Ok(Self { state, server })
    }

    pub(super) fn url(&self) -> &str {
        self.server.base.as_str()
    }

    /// Returns once the port is free.
    pub(super) async fn stop(&self) {
        self.server.stop().await;
    }

    pub(crate) fn begin(&self, step: &StepId) {
        let mut state = lock(&self.state);
        state.step = Some(step.clone());
        state.journal = Journal::default();
    }

    /// The statuses of the errors that fixtures have given since a time in Unix milliseconds.
    pub(super) fn errors_since(&self, time: f64) -> Vec<u16> {
        let errors = &lock(&self.state).served_errors;
        errors.iter().filter(|(at, _)| *at >= time).map(|(_, status)| *status).collect()
    }

    pub(crate) fn check_answered(&self) -> Result {
        let unanswered = std::mem::take(&mut lock(&self.state).unanswered);
        if unanswered.is_empty() {
            return Ok(());
        }
        Err(Error::blocked(format!("no fixture answers {}", unanswered.join(", ")))
            .help("add one to the runbook's folder below `upstream.fixtures`"))
    }

    /// Waits for a call of this step that fits.
    pub(crate) async fn expect(
        &self,
        mut checker: Checker<'_, impl UserThread>,
        request: &Request,
        body: Option<&Pattern>,
        limit: Duration,
    ) -> Result {
        let start = Instant::now();
        let checks = Checks { body: body.cloned(), ..Checks::default() };
        let checks = checker.prepare(&checks, None)?;
        loop {
            let mut difference = None;
            for call in self.calls(checker.pass, Some(request))? {
                let body = call.body.map(|body| body.node().compact()).unwrap_or_default();
                let sent = Response::of_json(&body);
                let matched = checker.ask_matcher(&checks, &sent).await?;
                match matched.result {
                    Ok(()) => return checker.keep(&checks, matched),
                    Err(error) => difference = Some(error.within("what the page sent")),
                }
            }
            if start.elapsed() >= limit {
                let all = self.calls(checker.pass, None)?;
                return Err(difference.unwrap_or_else(|| page_sent(&all)));
            }
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
    }

    pub(crate) fn expect_none(&self, pass: &PassState, request: Option<&Request>) -> Result {
        let calls = self.calls(pass, request)?;
        if calls.is_empty() { Ok(()) } else { Err(page_sent(&calls)) }
    }

    /// Those with the method, the path and at least the query of `request`.
    fn calls(&self, pass: &PassState, request: Option<&Request>) -> Result<Vec<Call>> {
        lock(&self.state).journal.check_complete()?;
        let mut calls = lock(&self.state).journal.entries.clone();
        if let Some(request) = request {
            let url = self.server.base.fill(&request.target.value, &pass.names)?;
            let wanted = fixture_replies::call(&request.method, &url, None);
            calls.retain(|call| {
                (&call.method, &call.path) == (&wanted.method, &wanted.path)
                    && wanted.query.iter().all(|pair| call.query.contains(pair))
            });
        }
        Ok(calls)
    }
}

fn page_sent(calls: &[Call]) -> Error {
    let lines: Vec<_> = calls.iter().map(|call| format!("{} {}", call.method, call.path)).collect();
    let sent = if lines.is_empty() { "no request".into() } else { lines.join(", ") };
    Error::failed(format!("the page sent {sent}"))
}

/// The port for the mock of one pass. Refuses where the app might call the live API instead.
fn port(environment: &Environment) -> Result<u16> {
    let upstream = environment.project.config.upstream.as_ref();
    let Some((variable, port)) = upstream.and_then(|up| Some((up.url_env.as_deref()?, up.port)))
    else {
        return Err(Error::blocked("a mocked runbook needs `upstream.urlEnv` in the config"));
    };
    let app = &environment.app;
    if app.has_mock_for_each_pass() {
        return Ok(0);
    }
    if !app.is_ui_our_command() {
        require_mock_in(variable, port, &environment.variables).map_err(|help| {
            Error::blocked("the app is already running, and may be calling the live API").help(help)
        })?;
    }
    Ok(port)
}
