//! Calls the user's functions for one pass, from the scheduler's thread.

use std::sync::Arc;

use runbook_format::Role;
use runbook_format::script::Covered;
use runbook_format::template::Template;

use super::functions::{Call, Function, Module};
use super::harness::Harness;
use super::in_process;
use super::pass::{PassParts, StepRequest};
use super::value::Value;
use super::worker::{Worker, WorkerState};
use crate::browser::PassBrowser;
use crate::http::Values;
use crate::pass::{Checker, PassState, UserThread};
use crate::runtime::Fixture;
use crate::{Error, Response, Result};

/// The user's functions, as one pass calls them.
pub(crate) struct UserCode {
    pass: Arc<PassState>,
    pub(crate) module: Arc<Module>,
    harness: Arc<Harness>,
    worker: Worker,
    app: Option<Fixture>,
}

impl UserCode {
    pub(crate) fn new(
        pass: Arc<PassState>,
        browser: Arc<PassBrowser>,
        module: Arc<Module>,
        harness: Arc<Harness>,
    ) -> Self {
        let parts = PassParts { state: pass.clone(), browser, sign_in: harness.sign_in.clone() };
        Self { pass, module, harness, worker: Worker::new(parts), app: None }
    }

    /// For sending and checking `pass`'s requests, which may need a function on the way.
    pub(crate) fn checker<'a>(&'a mut self, pass: &'a PassState) -> Checker<'a, Self> {
        Checker { pass, user: self }
    }

    /// Starts the in-process app. `mock_url` is given for a mocked pass.
    pub(crate) async fn start_app(&mut self, mock_url: Option<String>) -> Result {
        let (pass, harness) = (self.pass.clone(), self.harness.clone());
        let (app, started) = Fixture::start(&self.pass.context.wait(), move |teardowns, wait| {
            in_process::start(pass, &harness, mock_url, teardowns, wait)
        })?;
        self.app = Some(app);
        started.await
    }

    /// Runs the app's teardowns, and ends its tasks. Gives what failed.
    pub(crate) async fn stop_app(&mut self) -> Vec<Error> {
        match self.app.take() {
            Some(app) => app.tear_down().await,
            None => Vec::new(),
        }
    }

    pub(crate) async fn preconditions(&mut self) -> Result {
        self.call(self.module.preconditions.clone(), self.arguments(), None).await
    }

    pub(crate) async fn cleanup(&mut self) -> Result {
        self.call(self.module.cleanup.clone(), self.arguments(), None).await
    }

    /// The `#[step]` function at this index.
    pub(crate) async fn step(&mut self, index: usize) -> Result {
        self.call(Some(self.module.steps[index].clone()), self.arguments(), None).await
    }

    /// Checks a claim. `response` is the step's.
    pub(crate) async fn covers(&mut self, claim: &Covered, response: Option<Response>) -> Result {
        let function = self.module.covers[claim.function].clone();
        let checked =
            async { self.call(Some(function), self.arguments_of(claim)?, response).await };
        checked.await.map_err(|error| error.at(claim.span))
    }

    /// Runs a claim above `Expected:`, and gives the request as it left it.
    pub(crate) async fn before_request(
        &mut self,
        claim: &Covered,
        request: StepRequest,
    ) -> Result<StepRequest> {
        let function = self.module.covers[claim.function].clone();
        let call = self.arguments_of(claim).map_err(|error| error.at(claim.span))?;
        let task = move |worker: &mut WorkerState| {
            (worker.pass.request, worker.pass.response) = (request, None);
            function(worker, &call)?;
            Ok(std::mem::take(&mut worker.pass.request))
        };
        self.worker.call(task).await.map_err(|error| error.at(claim.span))
    }

    /// Runs the last deferred action, or else drops the state. `None` when neither is left.
    pub(crate) async fn undo_next(&mut self) -> Option<Result> {
        if !self.worker.is_running() {
            return None;
        }
        let wait = self.pass.context.wait();
        let task = move |worker: &mut WorkerState| match worker.pass.deferred.get_mut().pop() {
            Some(action) => action(&mut worker.pass, &wait).map(Some),
            // The state may clean up as it is dropped, so that too is waited for.
            None => {
                worker.pass.app.take();
                Ok(worker.state.take().map(drop))
            }
        };
        self.worker.call(task).await.transpose()
    }

    /// Whether a function hung, and took its state and what it had deferred with it.
    pub(crate) fn lost_a_thread(&self) -> bool {
        self.worker.was_abandoned
    }

    fn arguments(&self) -> Call {
        let context = &self.pass.context;
        let mut cases = context.runbook.front.cases.iter();
        let case = cases.position(|case| Some(case) == context.plan.data_case.as_ref());
        Call {
            values: Vec::new(),
            block: String::new(),
            case: case.unwrap_or_default(),
            wait: context.wait(),
        }
    }

    fn arguments_of(&self, claim: &Covered) -> Result<Call> {
        let (names, mut call) = (&self.pass.names, self.arguments());
        for value in &claim.values {
            call.values.push(match value.as_name() {
                Some(name) => Value::of_name(names.value(name)?),
                None => Value::of_text(names.fill_for_function(value)?),
            });
        }
        if let Some(block) = &claim.block {
            call.block = names.fill_for_function(&Template::new(block))?;
        }
        Ok(call)
    }

    async fn call(
        &mut self,
        function: Option<Function>,
        call: Call,
        response: Option<Response>,
    ) -> Result {
        let Some(function) = function else { return Ok(()) };
        let task = move |worker: &mut WorkerState| {
            (worker.pass.request, worker.pass.response) = (StepRequest::OutOfReach, response);
            function(worker, &call)
        };
        self.worker.call(task).await
    }
}

impl UserThread for UserCode {
    async fn sign_in(&mut self, role: &Role) -> Result {
        if self.harness.sign_in.is_none() || !self.pass.accounts.needs_function(role) {
            return Ok(());
        }
        let (account, wait) = (role.clone(), self.pass.context.wait());
        let task = move |worker: &mut WorkerState| wait.block_on((&worker.pass).sign_in(&account));
        self.worker.call(task).await.map_err(|error: Error| error.in_sign_in_of(role))
    }

    async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.worker.call(|_| Ok(work())).await
    }
}
