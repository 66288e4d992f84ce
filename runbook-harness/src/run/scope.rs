//! From Preconditions to Cleanup: the steps of one pass, or one step of an isolated runbook.

use std::net::Ipv4Addr;
use std::sync::Arc;

use runbook_format::script::{Covered, Effect, Errand, Fault, Template};
use runbook_format::{PlannedCell, Role};
use tokio::net::TcpListener;

use super::app::Place;
use super::failure::Failure;
use super::{Entry, Host, Session};
use crate::check::Question;
use crate::code::{Bench, Call, Function, Module, StepRequest, Value, Wait, Worker};
use crate::error::Kind;
use crate::http::BaseUrl;
use crate::{Error, Response, Result};

pub(crate) struct Scope {
    pub(crate) session: Arc<Session>,
    worker: Worker,
    wait: Wait,
    stage: Stage,
    /// Whether `#[preconditions]` returned the state that `#[cleanup]` may take.
    has_state: bool,
}

/// How far opening came, which says what Cleanup may find.
#[derive(PartialEq, PartialOrd)]
enum Stage {
    NoApp,
    /// Preconditions may have made some of their data.
    Begun,
    Built,
}

pub(crate) fn blocked_by<'f>(faults: impl Iterator<Item = &'f Fault>) -> Result {
    let findings: Vec<_> = faults.map(|fault| fault.diagnostic.clone()).collect();
    if findings.is_empty() { Ok(()) } else { Err(Error { kind: Kind::Blocked, findings }) }
}

impl Scope {
    pub(super) fn new(session: Arc<Session>) -> Self {
        let (worker, wait) = (Worker::new(session.clone()), session.run.wait());
        Self { session, worker, wait, stage: Stage::NoApp, has_state: false }
    }

    /// Starts the app and runs Preconditions: the function first, as blocks may read its names.
    pub(super) async fn open(&mut self) -> Result {
        let session = self.session.clone();
        blocked_by(session.script().faults_of(self.session.pass()))?;
        let upstream = if session.entry.is_ui() {
            Box::pin(session.screens.prepare(&session)).await?
        } else {
            None
        };
        if matches!(self.session.run.app.place, Place::InProcess) {
            self.start_app(upstream)
                .await
                .map_err(|error| error.within("the app did not start").into_blocked())?;
        }
        self.stage = Stage::Begun;
        let preconditions = async {
            if session.entry.module.preconditions.is_some() {
                self.call(|module| module.preconditions.as_ref(), self.arguments(), None).await?;
                self.has_state = true;
            }
            for errand in self.own(&session.script().preconditions) {
                self.errand(errand).await?;
            }
            self.stage = Stage::Built;
            Ok::<_, Error>(())
        };
        preconditions.await.map_err(|error| error.within("Preconditions").into_blocked())
    }

    /// `upstream` is the mock of a mocked pass.
    async fn start_app(&mut self, upstream: Option<String>) -> Result {
        let (session, wait) = (self.session.clone(), self.wait.clone());
        let start = move |_: &mut Bench| {
            wait.block_on(async {
                let Some(start) = &session.run.harness.start else { return Ok(()) };
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
                let base = BaseUrl::local(listener.local_addr()?.port())?;
                let server = match (upstream, &session.run.harness.start_mocked) {
                    (None, _) => start(listener).await?,
                    (Some(url), Some(start)) => start(listener, url).await?,
                    (Some(_), None) => {
                        return Err(Error::blocked("nothing tells it where the mock is")
                            .help("give the harness a `mocked` function"));
                    }
                };
                session.own_app.get_or_init(|| (base, server));
                Ok(())
            })
        };
        self.worker.call(&self.wait, start).await
    }

    pub(super) async fn step(&mut self, cell: PlannedCell) -> Result {
        let session = self.session.clone();
        let step = &session.script().steps[cell.step];
        if session.entry.is_ui() {
            return Box::pin(crate::ui::step(self, cell)).await;
        }
        if let Some(index) = step.by_hand {
            return self.by_hand(index).await;
        }
        let mut request = StepRequest::AsWritten;
        for effect in &step.before {
            if let Effect::Covered(claim) = effect {
                request = self
                    .before_request(claim, request)
                    .await
                    .map_err(|error| error.at(claim.span))?;
            }
        }
        let expectation = step.expectation(cell);
        let request = match request {
            StepRequest::Changed(request) => *request,
            _ => self.session.step_request()?,
        };
        let line = step.request.as_ref().map(|written| written.target.span).unwrap_or_default();
        let response =
            self.exchange(request, &expectation.checks, expectation.replaced.as_ref()).await;
        let response = response.map_err(|error| error.at(line))?;
        for effect in &expectation.effects {
            match effect {
                Effect::ReadBack(read_back) => Box::pin(self.read_back(read_back)).await?,
                Effect::Covered(claim) => self.covered(claim, Some(response.clone())).await?,
                // Only a ui runbook has these.
                Effect::Action(_) | Effect::Sight(_) => {}
            }
        }
        Ok(())
    }

    pub(crate) async fn by_hand(&mut self, index: usize) -> Result {
        self.call(move |module| module.steps.get(index), self.arguments(), None).await
    }

    pub(crate) async fn covered(&mut self, claim: &Covered, response: Option<Response>) -> Result {
        let (function, call) = (claim.function, self.arguments_of(claim)?);
        let checked = self.call(move |module| module.covers.get(function), call, response).await;
        checked.map_err(|error| error.at(claim.span))
    }

    async fn before_request(
        &mut self,
        claim: &Covered,
        request: StepRequest,
    ) -> Result<StepRequest> {
        let (entry, function, call) =
            (self.session.entry.clone(), claim.function, self.arguments_of(claim)?);
        let task = move |bench: &mut Bench| {
            (bench.pass.request, bench.pass.response) = (request, None);
            entry.module.covers[function](bench, &call)?;
            Ok(std::mem::take(&mut bench.pass.request))
        };
        self.worker.call(&self.wait, task).await
    }

    fn own<'e>(&self, errands: &'e [Errand]) -> Vec<&'e Errand> {
        errands
            .iter()
            .filter(|errand| errand.case.is_none() || errand.case == self.session.pass().data_case)
            .collect()
    }

    async fn errand(&mut self, errand: &Errand) -> Result {
        self.session.memory().trail.restart();
        let account = errand.account.clone().unwrap_or_else(|| self.session.caller());
        let request = self.session.fill(&errand.request, account)?;
        let line = format!("{} {}", request.method, request.url.path());
        // Else a 404 could be a mistyped path, which would leave data behind in every run.
        let may_be_gone = {
            let memory = self.session.memory();
            memory.cleaning_up
                && request.method() == "DELETE"
                && (self.stage < Stage::Built || memory.deleted.contains(&request.url))
        };
        let done = self.exchange(request, &errand.checks, None).await;
        let status = self
            .session
            .memory()
            .trail
            .exchanges
            .last()
            .and_then(|last| Some(last.response.as_ref()?.status()));
        if may_be_gone && matches!(status, Some(404 | 410)) {
            return Ok(());
        }
        done.map(drop).map_err(|error| error.within(line).at(errand.request.target.span))
    }

    fn arguments(&self) -> Call {
        let (cases, own) =
            (&self.session.entry.runbook.front.cases, &self.session.pass().data_case);
        let case = cases.iter().position(|case| Some(case) == own.as_ref()).unwrap_or_default();
        Call { values: Vec::new(), block: String::new(), case, wait: self.wait.clone() }
    }

    fn arguments_of(&self, claim: &Covered) -> Result<Call> {
        let filled = self.session.names(|names| {
            let values = claim.values.iter().map(|value| match value.as_name() {
                Some(name) => names.value(name).map(Value::of_name),
                None => names.fill_text(value, str::to_owned).map(Value::of_text),
            });
            let values = values.collect::<Result<_>>()?;
            let block = claim
                .block
                .as_deref()
                .map(|block| names.fill_text(&Template::new(block), str::to_owned))
                .transpose()?;
            Ok(Call { values, block: block.unwrap_or_default(), ..self.arguments() })
        });
        filled.map_err(|error: Error| error.at(claim.span))
    }

    async fn call(
        &mut self,
        function: impl FnOnce(&Module) -> Option<&Function> + Send + 'static,
        call: Call,
        response: Option<Response>,
    ) -> Result {
        let entry: Arc<Entry> = self.session.entry.clone();
        let task = move |bench: &mut Bench| {
            (bench.pass.request, bench.pass.response) = (StepRequest::OutOfReach, response);
            function(&entry.module).ok_or("the function is missing")?(bench, &call)
        };
        self.worker.call(&self.wait, task).await
    }

    /// Runs the Cleanup blocks, `#[cleanup]` and what was deferred. No failure skips what follows.
    pub(super) async fn close(mut self) -> Vec<Failure> {
        let session = self.session.clone();
        let mut failures = Vec::new();
        let mut note = |done: Result| {
            failures.extend(done.err().map(|error| Failure::new(&session, error.within("Cleanup"))))
        };
        session.memory().cell = None;
        session.memory().cleaning_up = true;
        self.wait.interrupted = None;
        let module = &session.entry.module;
        if self.stage >= Stage::Begun && !session.run.app.was_never_up() {
            for errand in self.own(&session.script().cleanup) {
                note(self.errand(errand).await.or_else(|error| self.unless_never_made(error)));
            }
        }
        if self.stage >= Stage::Begun && module.cleanup.is_some() {
            session.memory().trail.restart();
            let done = self.call(|module| module.cleanup.as_ref(), self.arguments(), None).await;
            note(done.or_else(|error| self.unless_never_made(error)));
        }
        while self.worker.has_started() {
            session.memory().trail.restart();
            let wait = self.wait.clone();
            let next = move |bench: &mut Bench| match bench.pass.deferred.get_mut().pop() {
                Some(action) => action(&mut bench.pass, &wait).map(|()| true),
                // The state may clean up as it is dropped, so that too is waited for.
                None => Ok(bench.state.take().is_some()),
            };
            match self.worker.call(&self.wait, next).await {
                Ok(false) => break,
                done => note(done.map(drop)),
            }
        }
        if self.worker.abandoned {
            note(Err(
                "what a function that hung had deferred, or kept in its state, was not cleaned up"
                    .into(),
            ));
        }
        session.screens.close().await;
        session.server().inspect(|server| server.stop());
        failures
    }

    /// There is nothing to remove where the name, or the state, was never there. But a near miss
    /// of a name that has a value is a typo, which would leave data behind in every run.
    fn unless_never_made(&self, error: Error) -> Result {
        let never_made = match &error.kind {
            Kind::Unbound(name) => {
                self.session.script().could_capture(name)
                    || self.session.names(|names| names.near_miss(name).is_none())
            }
            Kind::NoState => !self.has_state,
            Kind::Failed | Kind::Blocked => false,
        };
        if never_made { Ok(()) } else { Err(error) }
    }
}

impl Host for Scope {
    fn session(&self) -> &Session {
        &self.session
    }

    async fn sign_in(&mut self, role: &Role) -> Result {
        if !self.session.needs_sign_in_code(role) {
            return Ok(());
        }
        let (account, wait) = (role.clone(), self.wait.clone());
        let task = move |bench: &mut Bench| wait.block_on((&bench.pass).sign_in(&account));
        let called = self.worker.call(&self.wait, task).await;
        called.or_else(|error| self.session.signed_in(role, Err(error)).map(drop))
    }

    async fn answer(&mut self, questions: Vec<Question>) -> Result<Vec<(Question, bool)>> {
        let entry = self.session.entry.clone();
        self.worker.call(&self.wait, move |_| Ok(entry.answer(questions))).await
    }
}
