//! The pass as a user's function sees it.

use std::any::{Any, type_name};
use std::cell::{OnceCell, RefCell};
use std::fmt::Display;
use std::pin::Pin;
use std::rc::Weak;
use std::sync::Arc;

use runbook_core::json::Json;
use runbook_format::script::{Covered, Expectation};
use runbook_format::{Case, Outcome, Role, Viewport};
use serde::Serialize;
use tokio::task::block_in_place;

use super::arguments::Call;
use crate::app::AppState;
use crate::browser::PassBrowser;
use crate::http::Values;
use crate::mock::PassUpstreams;
use crate::pass::{Checker, PassContext, PassState, UserThread};
use crate::runtime::Wait;
use crate::{Credentials, Error, Request, Response, Result};

pub(super) type LocalFuture<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;
pub(crate) type SignInFunction =
    dyn for<'a> Fn(&'a Pass, &'a str) -> LocalFuture<'a, Result<Credentials>> + Send + Sync;
pub(super) type Function = Arc<dyn Fn(&mut Pass, &Call) -> Result + Send + Sync>;
/// What a function sets on a request before it awaits it.
pub(super) type Change = Box<dyn FnOnce(&mut Request) -> Result>;
type Deferred = Box<dyn FnOnce(&mut Pass, &Wait) -> Result>;

/// What a [`Pass`] shares with the scheduler's thread.
#[derive(Clone)]
pub(super) struct PassParts {
    pub(super) state: Arc<PassState>,
    #[cfg_attr(not(feature = "ui"), allow(dead_code))]
    pub(super) browser: Arc<PassBrowser>,
    pub(super) sign_in: Option<Arc<SignInFunction>>,
    /// The `#[covers]` functions.
    pub(super) covers: Arc<[Function]>,
}

/// One role, case and viewport on its way through a runbook. Every function gets it.
///
/// A pass has its own names, and each account in it has its own cookies.
pub struct Pass {
    pub(super) parts: PassParts,
    /// The step's response, while the claims about it are checked.
    pub(super) response: Option<Response>,
    pub(super) request: StepRequest,
    /// What a `#[step]` function has set on `pass.send()`, for when that request is filled in.
    pub(super) changes: Vec<Change>,
    pub(super) by_hand: RefCell<ByHand>,
    /// What `#[preconditions]` returned. The worker owns it, and says when it is dropped.
    pub(super) function_state: Option<Weak<dyn Any>>,
    pub(super) deferred: RefCell<Vec<Deferred>>,
    /// The state of the in-process app, once a function has asked for it.
    pub(super) app: OnceCell<Option<Arc<AppState>>>,
    /// Inside a sign-in function: the accounts that are signing in, whose requests go unsigned.
    signing_in: Vec<Role>,
    /// Inside a sign-in function: the responses that it got, one of which may hold its token.
    logins: RefCell<Vec<Response>>,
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

/// What a `#[step]` function has done so far.
#[derive(Default)]
pub(super) struct ByHand {
    pub(super) has_sent: bool,
    pub(super) has_checked: bool,
    /// Of `pass.send()`.
    pub(super) last_response: Option<Response>,
}

pub(super) fn changed(mut request: Request, changes: Vec<Change>) -> Result<Request> {
    for change in changes {
        change(&mut request)?;
    }
    Ok(request)
}

impl Pass {
    pub(super) fn new(parts: PassParts) -> Self {
        Self {
            parts,
            response: None,
            request: StepRequest::OutOfReach,
            changes: Vec::new(),
            by_hand: RefCell::default(),
            function_state: None,
            deferred: RefCell::default(),
            app: OnceCell::new(),
            signing_in: Vec::new(),
            logins: RefCell::default(),
        }
    }

    pub(crate) fn state(&self) -> &PassState {
        &self.parts.state
    }

    pub(crate) fn context(&self) -> &PassContext {
        &self.state().context
    }

    /// The role. With role tracking off: the step's `As:`, else `anonymous`.
    pub fn role(&self) -> &str {
        self.context().role().map_or("anonymous", Role::as_str)
    }

    /// The case whose data the pass builds. A function can also take the module's `Case` enum.
    pub fn case(&self) -> Option<&str> {
        self.context().plan.data_case.as_ref().map(Case::as_str)
    }

    /// The id of the step that runs, such as `S02`. `None` in Preconditions and Cleanup.
    pub fn step(&self) -> Option<&str> {
        let context = self.context();
        Some(context.runbook.steps[context.step_index()?].id.value.as_str())
    }

    /// The viewport of a ui runbook that has some.
    pub fn viewport(&self) -> Option<&str> {
        self.context().plan.key.viewport.as_ref().map(Viewport::as_str)
    }

    /// `<unique>`: letters, digits and `-`, different in each pass and process.
    pub fn unique(&self) -> &str {
        &self.context().unique
    }

    /// Where the app is, with no slash at the end.
    pub fn base_url(&self) -> Result<&str> {
        Ok(self.context().base_url()?.as_str())
    }

    /// Where the mock for `harness.upstreams.<name>` is, with no slash at the end.
    pub fn upstream_url(&self, name: &str) -> Result<&str> {
        PassUpstreams::url_for_code(self.context().upstreams.get().map(Arc::as_ref), name)
    }

    /// The state of the in-process app: what [`Server::state`](crate::Server::state) was given.
    pub fn app<T: Any>(&self) -> Result<&T> {
        let state = self.app.get_or_init(|| self.context().app_state()).as_ref();
        state.and_then(|state| state.downcast_ref()).ok_or_else(|| {
            Error::blocked(format!(
                "there is no in-process app whose state is a {}",
                type_name::<T>()
            ))
        })
    }

    /// The value of `<name>`.
    pub fn value(&self, name: &str) -> Result<Json> {
        self.state().names.value(name)
    }

    /// Gives `<name>` a value for the rest of the pass.
    ///
    /// # Panics
    ///
    /// If the name is built in or a type's, or the value has no JSON form.
    #[track_caller]
    pub fn bind(&self, name: &str, value: impl Serialize) {
        let bound = Json::of(value).map_err(Error::from);
        let bound = bound.and_then(|value| {
            let names = &self.state().names;
            // An account signs in when it first sends, which may be too late for its names.
            if !self.signing_in.is_empty() && names.has_captured_other(name, &value) {
                return Err(Error::blocked(
                    "a response gave it another value before this account signed in, so it was \
                     compared with nothing; send a request as the account in Preconditions, or \
                     choose another name",
                ));
            }
            names.bind(name, value)
        });
        if let Err(error) = bound {
            panic!("cannot bind `<{name}>`: {error}");
        }
    }

    /// Like [`Pass::bind`], and masks the value in all output.
    #[track_caller]
    pub fn bind_secret(&self, name: &str, value: impl Serialize) {
        if let Ok(value) = Json::of(&value) {
            let secrets = &self.context().environment.secrets;
            secrets.add(&value.text());
            secrets.add_json(value.node());
        }
        self.bind(name, value);
    }

    /// Drops the account's credentials and cookies, and signs it in as it did the first time: by
    /// the config or by the sign-in function. For when a step has changed its rights, or signed it
    /// out. A browser's session is left as it is.
    pub async fn sign_in_again(&self, account: &str) -> Result {
        let (role, accounts) = (Role::new(account), &self.state().accounts);
        if self.signing_in.contains(&role) {
            return Err(Error::blocked(format!("{role} is signing in already")));
        }
        accounts.forget(&role);
        (&*self).sign_in(&role).await?;
        accounts.credentials(&role).await.map(drop)
    }

    /// Keeps a line for the cell's failure and its JUnit entry, with secrets masked.
    pub fn log(&self, line: impl Display) {
        self.state().transcript.log(line.to_string());
    }

    /// Runs `action` after Cleanup, whatever happens. The last one deferred runs first.
    pub fn defer(&self, action: impl AsyncFnOnce(&mut Pass) -> Result + 'static) {
        self.deferred.borrow_mut().push(Box::new(|pass, wait| wait.block_on(action(pass))));
    }

    /// The response to the step's request, for a claim under `Expected:`.
    pub fn response(&self) -> Result<&Response> {
        let help =
            "only a `#[covers]` function for a claim under `Expected:` can call `pass.response()`";
        self.response.as_ref().ok_or_else(|| Error::blocked("there is no response yet").help(help))
    }

    /// The step's request, which a claim above `Expected:` may change before it is sent.
    pub fn request_mut(&mut self) -> Result<&mut Request> {
        let help = "only a `#[covers]` function for a claim above `Expected:` can change it; the claim \
             must follow each `Given:` block and, in a step with rows, must not be on a `Given:` \
             line";
        if matches!(self.request, StepRequest::AsWritten) {
            // The name that is missing may be one that the sign-in function binds.
            if self.state().step_request().is_err() {
                let (context, mut pass) = (self.context(), &*self);
                block_in_place(|| context.wait().block_on(pass.sign_in(&context.caller())))?;
            }
            self.request = StepRequest::Changed(Box::new(self.fill_step_request()?));
        }
        match &mut self.request {
            StepRequest::Changed(request) => Ok(request),
            _ => Err(Error::blocked("no request is about to be sent").help(help)),
        }
    }

    pub(super) fn fill_step_request(&mut self) -> Result<Request> {
        changed(self.state().step_request()?, std::mem::take(&mut self.changes))
    }

    /// What the role is to get from the step. Outside a step, `Allowed`.
    pub fn outcome(&self) -> Outcome {
        self.context().cell().map_or(Outcome::Allowed, |cell| cell.outcome)
    }

    /// The status that the role is to get from the step, where the runbook states or implies just one.
    pub fn expected_status(&self) -> Option<u16> {
        Some(self.expectation()?.checks.status?.value.only()?.as_u16())
    }

    pub(super) fn expectation(&self) -> Option<&Expectation> {
        Some(self.context().api_step()?.expected.of(self.context().cell()?))
    }

    /// Calls the function of a claim.
    pub(super) fn run_claim(&mut self, claim: &Covered) -> Result {
        let function = self.parts.covers[claim.function].clone();
        let result = Call::of_claim(&self.parts.state, claim).and_then(|call| {
            function(self, &call)?;
            call.require_block_was_used()
        });
        result.map_err(|error| error.at(claim.span))
    }

    pub(super) async fn send_request(&self, request: Request) -> Result<Response> {
        let is_login = !self.signing_in.is_empty() && request.is_write();
        let response = if self.signing_in.contains(&request.account) {
            self.state().accounts.send_unsigned(request).await?
        } else {
            Checker { pass: self.state(), user: &mut &*self }.send(request).await?
        };
        if is_login {
            self.logins.borrow_mut().push(response.clone());
        }
        Ok(response)
    }
}

/// A function is on the user's thread already.
impl UserThread for &Pass {
    /// The account keeps the result, and gives any failure when it sends.
    async fn sign_in(&mut self, role: &Role) -> Result {
        let accounts = &self.state().accounts;
        if let Some(sign_in) = &self.parts.sign_in
            && accounts.needs_function(role)
        {
            let mut unsigned = Pass::new(self.parts.clone());
            unsigned.signing_in.extend(self.signing_in.iter().chain([role]).cloned());
            let signed_in =
                accounts.sign_in_once(role, async || sign_in(&unsigned, role.as_str()).await).await;
            if signed_in
                .is_ok_and(|it| unsigned.logins.borrow().iter().any(|login| it.came_in(login)))
            {
                accounts.get(role).note_login();
            }
            self.deferred.borrow_mut().extend(unsigned.deferred.take());
        }
        Ok(())
    }

    async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        Ok(work())
    }
}
