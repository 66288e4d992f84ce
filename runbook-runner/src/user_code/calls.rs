//! Calls the user's functions for one pass, from the scheduler's thread.

use std::rc::Rc;
use std::sync::Arc;

use runbook_format::Role;
use runbook_format::script::Covered;

use super::arguments::Call;
use super::functions::Module;
use super::harness::Harness;
use super::in_process;
use super::pass::{Pass, PassParts, StepRequest};
use super::worker::{Worker, WorkerState};
use crate::browser::PassBrowser;
use crate::pass::{Checker, PassState, UserThread, retry};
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
        let parts = PassParts {
            state: pass.clone(),
            browser,
            sign_in: harness.sign_in.clone(),
            covers: module.covers.as_slice().into(),
        };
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
        let Some(function) = self.module.preconditions.clone() else { return Ok(()) };
        let call = Call::new(&self.pass);
        let task = move |worker: &mut WorkerState| {
            let state = function(&mut worker.pass, &call)?;
            worker.pass.function_state = Some(Rc::downgrade(&state));
            worker.state = Some(Box::new(state));
            Ok(())
        };
        self.worker.call(task).await
    }

    pub(crate) async fn cleanup(&mut self) -> Result {
        let Some(function) = self.module.cleanup.clone() else { return Ok(()) };
        let call = Call::new(&self.pass);
        self.with_pass(move |pass| function(pass, &call)).await
    }

    /// The `#[step]` function at this index.
    pub(crate) async fn step(&mut self, index: usize) -> Result {
        let function = self.module.steps[index].clone();
        self.with_pass(move |pass| pass.run_by_hand(&function)).await
    }

    /// Checks a claim. `response` is the step's.
    pub(crate) async fn covers(&mut self, claim: &Covered, response: Option<Response>) -> Result {
        let transcript = self.pass.transcript.clone();
        let attempt = async || {
            let (owned, response) = (claim.clone(), response.clone());
            let checked = self.with_pass(move |pass| {
                pass.response = response;
                pass.run_claim(&owned)
            });
            checked.await
        };
        Box::pin(retry(claim.within, &transcript, attempt))
            .await
            .map_err(|error| error.at(claim.span))
    }

    /// Runs a claim above `Expected:`, and gives the request as it left it.
    pub(crate) async fn before_request(
        &mut self,
        claim: &Covered,
        request: StepRequest,
    ) -> Result<StepRequest> {
        let owned = claim.clone();
        let changed = self.with_pass(move |pass| {
            pass.request = request;
            pass.run_claim(&owned)?;
            Ok(std::mem::take(&mut pass.request))
        });
        changed.await.map_err(|error| error.at(claim.span))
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

    /// Runs `task` on the user's thread, with nothing left of an earlier call's exchange.
    async fn with_pass<T: Send + 'static>(
        &mut self,
        task: impl FnOnce(&mut Pass) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let task = move |worker: &mut WorkerState| {
            (worker.pass.request, worker.pass.response) = (StepRequest::OutOfReach, None);
            task(&mut worker.pass)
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
