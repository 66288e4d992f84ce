//! What one pass knows, shared between the scheduler and the thread of its functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

use runbook_core::lock;
use runbook_core::text::is_below;
use runbook_format::config::SignIn;
use runbook_format::script::{self, Checks, Expectation, Pattern, Script};
use runbook_format::{Pass, PlannedCell, Role};

use super::names::Binding;
use super::trail::{Exchange, Trail};
use super::{Entry, Job, Names, Run};
use crate::check::{self, Criteria, Judgement};
use crate::code::panic_since;
use crate::http::{self, Account, BaseUrl};
use crate::{Credentials, Error, Json, Request, Response, Result, Server};

/// A failure shows the step's first exchange, and its last ones.
const KEPT_EXCHANGES: usize = 3;

pub(crate) struct Session {
    pub(crate) run: Arc<Run>,
    pub(crate) entry: Arc<Entry>,
    pass: usize,
    script: Arc<OnceLock<Script>>,
    pub(crate) unique: String,
    pub(super) own_app: OnceLock<(BaseUrl, Server)>,
    pub(crate) screens: crate::ui::Screens,
    memory: Mutex<Memory>,
}

pub(crate) struct Memory {
    /// `None` during Preconditions and Cleanup.
    pub(crate) cell: Option<PlannedCell>,
    pub(super) cleaning_up: bool,
    pub(crate) trail: Trail,
    pub(super) bindings: BTreeMap<String, Binding>,
    /// The URLs that the pass has removed.
    pub(super) deleted: Vec<reqwest::Url>,
    /// The accounts whose own credentials got a 401 in this cell.
    unauthorized: BTreeSet<Role>,
    accounts: BTreeMap<Role, Arc<Account>>,
}

impl Session {
    pub(super) fn new(run: Arc<Run>, job: &Job) -> Arc<Self> {
        let memory = Mutex::new(Memory {
            cell: None,
            cleaning_up: false,
            trail: Trail::default(),
            bindings: BTreeMap::new(),
            deleted: Vec::new(),
            unauthorized: BTreeSet::new(),
            accounts: BTreeMap::new(),
        });
        Arc::new(Self {
            unique: run.next_unique(),
            run,
            entry: job.entry.clone(),
            pass: job.pass,
            script: job.script.clone(),
            own_app: OnceLock::new(),
            screens: Default::default(),
            memory,
        })
    }

    pub(crate) fn pass(&self) -> &Pass {
        &self.entry.plan.passes[self.pass]
    }

    pub(crate) fn script(&self) -> &Script {
        self.script.get_or_init(|| self.entry.compile())
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.memory)
    }

    pub(super) fn begin(&self, cell: PlannedCell) {
        let mut memory = self.memory();
        memory.cell = Some(cell);
        memory.trail.restart();
        memory.unauthorized.clear();
    }

    /// A mistyped password gets a 401 too, so one counts only once the account has been let in.
    pub(super) fn check_refusals(&self) -> Result {
        let locked_out = &self.run.project.config.harness.locked_out;
        let memory = self.memory();
        let is_doubtful = |role: &&Role| {
            !role.is_anonymous()
                && !locked_out.contains(role)
                && !memory.accounts[*role].is_recognized()
        };
        let Some(role) = memory.unauthorized.iter().find(is_doubtful) else { return Ok(()) };
        let message =
            format!("{role} got 401 and was never let in, so its credentials may just be wrong");
        Err(Error::blocked(message).help(format!(
            "send a request that {role} may make in Preconditions or, if its credentials are meant to be refused, list it in `harness.lockedOut`"
        )))
    }

    pub(crate) fn names<T>(&self, read: impl FnOnce(&mut Names<'_>) -> T) -> T {
        read(&mut Names { session: self, memory: &mut self.memory() })
    }

    pub(crate) fn base_url(&self) -> Result<&BaseUrl> {
        self.own_app.get().map_or_else(|| self.run.app.base_url(), |(base, _)| Ok(base))
    }

    #[cfg(feature = "ui")]
    pub(crate) fn ui_url(&self) -> Result<&BaseUrl> {
        self.run.app.ui_url.as_ref().map_or_else(|| self.base_url(), Ok)
    }

    /// The live API, which a mocked runbook must not reach.
    pub(crate) fn forbidden_url(&self) -> Option<String> {
        let upstream = self.run.project.config.upstream.as_ref().filter(|_| self.entry.is_mocked());
        upstream?.base_url.as_deref().map(http::normalize)
    }

    pub(crate) fn server(&self) -> Option<&Server> {
        self.own_app.get().map(|(_, server)| server)
    }

    /// The pass's role or, with role tracking off, the `As:` of a step.
    pub(crate) fn role_in(&self, step: Option<usize>) -> Option<&Role> {
        self.pass().key.role.as_ref().or_else(|| self.script().steps[step?].account.as_ref())
    }

    /// Who signs the current step's request.
    pub(crate) fn caller(&self) -> Role {
        let written =
            self.memory().cell.and_then(|cell| self.script().steps[cell.step].account.as_ref());
        written.or(self.pass().key.role.as_ref()).cloned().unwrap_or_else(Role::anonymous)
    }

    pub(crate) fn expectation(&self) -> Option<&Expectation> {
        self.memory().cell.map(|cell| self.script().steps[cell.step].expectation(cell))
    }

    pub(crate) fn fill(&self, written: &script::Request, account: Role) -> Result<Request> {
        let base = self.base_url()?;
        self.names(|names| Request::fill(written, account, base, names))
    }

    pub(crate) fn step_request(&self) -> Result<Request> {
        let written =
            self.memory().cell.and_then(|cell| self.script().steps[cell.step].request.as_ref());
        self.fill(
            written
                .ok_or_else(|| Error::blocked("there is no `http` block here that can be sent"))?,
            self.caller(),
        )
    }

    /// Fails, before anything is sent, on a name that has no value and may not take one.
    pub(crate) fn criteria<'a>(
        &self,
        checks: &'a Checks,
        replaced: Option<&'a Pattern>,
    ) -> Result<Criteria<'a>> {
        self.names(|names| {
            let mut to_capture = Vec::new();
            for (name, span) in checks.names() {
                if !names.has(name) {
                    names.may_capture(name).map_err(|error| error.at(span))?;
                    to_capture.push(name);
                }
            }
            let inherited =
                replaced.iter().flat_map(|pattern| pattern.names()).map(|(name, _)| name);
            to_capture.extend(inherited.filter(|name| !names.has(name) && names.may_inherit(name)));
            Ok(Criteria { checks, replaced, to_capture, answers: HashMap::new() })
        })
    }

    pub(crate) fn judge(&self, criteria: &Criteria<'_>, response: &Response) -> Judgement {
        self.names(|names| check::judge(criteria, response, names))
    }

    pub(crate) fn keep(&self, captured: Vec<(String, Json)>) -> Result {
        captured
            .into_iter()
            .try_for_each(|(name, value)| self.names(|names| names.capture(&name, value)))
    }

    pub(crate) fn account(&self, role: &Role) -> Arc<Account> {
        self.memory().accounts.entry(role.clone()).or_default().clone()
    }

    pub(crate) fn needs_sign_in_code(&self, role: &Role) -> bool {
        self.run.harness.sign_in.is_some()
            && !role.is_anonymous()
            && !self.run.project.config.harness.sign_in.contains_key(role)
            && !self.account(role).credentials.initialized()
    }

    /// The end of any sign-in. One that fails blocks: a refusal would then prove nothing.
    pub(crate) fn signed_in(
        &self,
        role: &Role,
        credentials: Result<Credentials>,
    ) -> Result<Credentials> {
        let credentials = credentials
            .map_err(|error| error.within(format_args!("{role} cannot sign in")).into_blocked())?;
        credentials.hide_in(&self.run.secrets);
        Ok(credentials)
    }

    fn no_sign_in(&self, role: &Role) -> Error {
        let is_for_ui = self.run.project.config.accounts.contains_key(role);
        let lead = if is_for_ui { "`accounts` signs in only to the ui; " } else { "" };
        Error::blocked("nothing says how").help(format!("{lead}add `harness.signIn.{role}` to the config, or give the harness a `sign_in` function"))
    }

    /// Signs the request as its account, and sends it.
    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        let role = request.account.clone();
        let sign_in = async || {
            let credentials = match (
                self.run.credentials.get(&role),
                self.run.project.config.harness.sign_in.get(&role),
            ) {
                _ if role.is_anonymous() => Ok(Credentials::cookies()),
                (Some(credentials), _) => credentials.clone(),
                (None, Some(SignIn::Login(login))) => {
                    let before = self.memory().trail.exchanges.len();
                    // Boxed, so that the future of every other request stays small.
                    let done = Box::pin(super::sign_in::log_in(login, &role, self)).await;
                    done.inspect(|_| self.memory().trail.exchanges.truncate(before))
                }
                (None, _) => Err(self.no_sign_in(&role)),
            };
            self.signed_in(&role, credentials)
        };
        let account = self.account(&role);
        let credentials =
            account.credentials.get_or_init(sign_in).await.as_ref().map_err(Error::clone)?;
        self.transmit(request, credentials).await
    }

    pub(crate) async fn transmit(
        &self,
        mut request: Request,
        credentials: &Credentials,
    ) -> Result<Response> {
        if self.forbidden_url().is_some_and(|live| is_below(request.url.as_str(), &live)) {
            return Err(Error::blocked("a mocked runbook sends nothing to `upstream.baseUrl`"));
        }
        let account = self.account(&request.account);
        let signed = credentials.sign(&mut request)?;
        account.add_cookies(&mut request)?;
        http::find_in_request(&request, &self.run.secrets);
        let start = Instant::now();
        let result = self.run.app.client.send(&request).await;
        let result = result.map_err(|error| match self.server().and_then(|_| panic_since(start)) {
            Some(panic) => error.help(format!("meanwhile, a task {panic}")),
            None => error,
        });
        let mut memory = self.memory();
        if let Ok(response) = &result {
            account.keep_cookies(&request, response);
            if signed {
                account.note_status(response.status());
                memory
                    .unauthorized
                    .extend((response.status() == 401).then(|| request.account.clone()));
            }
            if request.method() == "DELETE" && response.0.status.is_success() {
                memory.deleted.push(request.url.clone());
            }
            http::find_in_response(response, &self.run.secrets);
        }
        let exchanges = &mut memory.trail.exchanges;
        if exchanges.len() == KEPT_EXCHANGES {
            exchanges.remove(1);
        }
        let signed_with = (signed && credentials.for_curl.is_some()).then(|| credentials.clone());
        exchanges.push(Exchange { request, signed_with, response: result.as_ref().ok().cloned() });
        result
    }
}
