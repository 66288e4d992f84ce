use std::any::{Any, type_name};
use std::cell::RefCell;
use std::fmt::Display;
use std::sync::Arc;

use runbook_format::script::Effect;
use runbook_format::{Case, Outcome, Role, Viewport};
use serde::Serialize;

use super::{Caller, RequestBuilder, Wait};
use crate::check::Question;
use crate::run::{Host, Session, blocked_by};
use crate::{Credentials, Error, Json, Request, Response, Result};

type Deferred = Box<dyn FnOnce(&mut Pass, &Wait) -> Result>;

/// One role, case and viewport on its way through a runbook. Every function gets it.
///
/// A pass has its own names, and each account in it has its own cookies.
pub struct Pass {
    pub(crate) session: Arc<Session>,
    /// The step's response, while the claims about it are checked.
    pub(crate) response: Option<Response>,
    pub(crate) request: StepRequest,
    pub(crate) deferred: RefCell<Vec<Deferred>>,
    /// The accounts whose sign-in this pass was handed to.
    signing_in: Vec<Role>,
}

/// The step's request, as a function finds it.
#[derive(Default)]
pub(crate) enum StepRequest {
    /// It has been sent, or there is none.
    #[default]
    OutOfReach,
    AsWritten,
    Changed(Box<Request>),
}

impl Pass {
    pub(crate) fn new(session: Arc<Session>) -> Self {
        Self {
            session,
            response: None,
            request: StepRequest::OutOfReach,
            deferred: RefCell::default(),
            signing_in: Vec::new(),
        }
    }

    /// The role. With role tracking off: the step's `As:`, else `anonymous`.
    pub fn role(&self) -> &str {
        let step = self.session.memory().cell.map(|cell| cell.step);
        self.session.role_in(step).map_or("anonymous", Role::as_str)
    }

    /// The case whose data the pass builds. A function can also take the module's `Case` enum.
    pub fn case(&self) -> Option<&str> {
        self.session.pass().data_case.as_ref().map(Case::as_str)
    }

    /// The viewport of a ui runbook that has some.
    pub fn viewport(&self) -> Option<&str> {
        self.session.pass().key.viewport.as_ref().map(Viewport::as_str)
    }

    /// `<unique>`: letters, digits and `-`, different in each pass and process.
    pub fn unique(&self) -> &str {
        &self.session.unique
    }

    /// Where the app is, with no slash at the end.
    pub fn base_url(&self) -> Result<&str> {
        Ok(self.session.base_url()?.as_str())
    }

    /// The state of the in-process app: what [`Server::state`](crate::Server::state) was given.
    pub fn app<T: Any>(&self) -> Result<&T> {
        let state = self.session.server().and_then(|server| server.state.as_ref());
        state.and_then(|state| state.downcast_ref()).ok_or_else(|| {
            Error::blocked(format!(
                "there is no in-process app whose state is a {}",
                type_name::<T>()
            ))
        })
    }

    /// The value of `<name>`.
    pub fn value(&self, name: &str) -> Result<Json> {
        self.session.names(|names| names.value(name))
    }

    /// Gives `<name>` a value for the rest of the pass.
    ///
    /// # Panics
    ///
    /// If the name is built in or a type's, or the value has no JSON form.
    #[track_caller]
    pub fn bind(&self, name: &str, value: impl Serialize) {
        let bound = Json::of(value)
            .map_err(Error::from)
            .and_then(|value| self.session.names(|n| n.bind(name, value)));
        if let Err(error) = bound {
            panic!("cannot bind `<{name}>`: {error}");
        }
    }

    /// Like [`Pass::bind`], and masks the value in all output.
    #[track_caller]
    pub fn bind_secret(&self, name: &str, value: impl Serialize) {
        if let Ok(value) = Json::of(&value) {
            let secrets = &self.session.run.secrets;
            secrets.add(&value.text());
            secrets.add_json(value.node());
        }
        self.bind(name, value);
    }

    /// Keeps a line for the cell's failure and its JUnit entry, with secrets masked.
    pub fn log(&self, line: impl Display) {
        let line = line.to_string();
        self.session.memory().trail.log.push(line);
    }

    /// Runs `action` after Cleanup, whatever happens. The last one deferred runs first.
    pub fn defer(&self, action: impl AsyncFnOnce(&mut Pass) -> Result + 'static) {
        self.deferred.borrow_mut().push(Box::new(|pass, wait| wait.block_on(action(pass))));
    }

    /// Sends requests as `account`: a role, or anyone else who can sign in.
    pub fn as_role(&self, account: &str) -> Caller<'_> {
        Caller::new(self, Role::new(account))
    }

    /// Sends requests as the one who sends the step's own.
    pub fn as_caller(&self) -> Caller<'_> {
        Caller::new(self, self.session.caller())
    }

    /// The response to the step's request, for a claim under `Expected:`.
    pub fn response(&self) -> Result<&Response> {
        let help = "only a `#[covers]` function for a claim under `Expected:` has one";
        self.response.as_ref().ok_or_else(|| Error::blocked("there is no response yet").help(help))
    }

    /// The step's request, which a claim above `Expected:` may change before it is sent.
    pub fn request_mut(&mut self) -> Result<&mut Request> {
        let help = "only a `#[covers]` function for a claim above `Expected:` can change it";
        if matches!(self.request, StepRequest::AsWritten) {
            self.request = StepRequest::Changed(Box::new(self.session.step_request()?));
        }
        match &mut self.request {
            StepRequest::Changed(request) => Ok(request),
            _ => Err(Error::blocked("no request is about to be sent").help(help)),
        }
    }

    /// What the role is to get from the step. Outside a step, `Allowed`.
    pub fn outcome(&self) -> Outcome {
        self.session.memory().cell.map_or(Outcome::Allowed, |cell| cell.outcome)
    }

    /// The status that the role is to get from the step, where the runbook states or implies just one.
    pub fn expected_status(&self) -> Option<u16> {
        Some(self.session.expectation()?.checks.status?.value.only()?.as_u16())
    }

    /// The step's `http` block, for a `#[step]` to send. Any status is accepted.
    pub fn send(&self) -> RequestBuilder<'_> {
        RequestBuilder::new(self, self.session.step_request()).any_status()
    }

    /// For a `#[step]`: holds a response against the role's status, `json` block and built-in
    /// phrases, captures from it, and sends the read-backs.
    pub async fn check(mut self: &Self, response: &Response) -> Result {
        let session = self.session.clone();
        let expectation = session.expectation().filter(|own| own.checks.status.is_some());
        let expectation = expectation
            .ok_or_else(|| Error::blocked("the step states no status to check against"))?;
        blocked_by(expectation.faults())?;
        let mut criteria = session.criteria(&expectation.checks, expectation.replaced.as_ref())?;
        Host::check(&mut self, &mut criteria, response).await?;
        for effect in &expectation.effects {
            if let Effect::ReadBack(read_back) = effect {
                self.read_back(read_back).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn transmit(mut self: &Self, request: Request) -> Result<Response> {
        if self.signing_in.contains(&request.account) {
            return self.session.transmit(request, &Credentials::cookies()).await;
        }
        self.sign_in(&request.account).await?;
        self.session.send(request).await
    }
}

impl Host for &Pass {
    fn session(&self) -> &Session {
        &self.session
    }

    /// The account keeps the result, and gives any failure when it sends.
    async fn sign_in(&mut self, account: &Role) -> Result {
        let hook = self.session.run.harness.sign_in.as_ref();
        if let Some(sign_in) = hook.filter(|_| self.session.needs_sign_in_code(account)) {
            let mut unsigned = Pass::new(self.session.clone());
            unsigned.signing_in.extend(self.signing_in.iter().chain([account]).cloned());
            let signed_in = async || {
                self.session.signed_in(account, sign_in(&unsigned, account.as_str()).await)
            };
            self.session.account(account).credentials.get_or_init(signed_in).await;
            self.deferred.borrow_mut().extend(unsigned.deferred.take());
        }
        Ok(())
    }

    async fn answer(&mut self, questions: Vec<Question>) -> Result<Vec<(Question, bool)>> {
        Ok(self.session.entry.answer(questions))
    }
}
