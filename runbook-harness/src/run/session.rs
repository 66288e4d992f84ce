//! What one pass knows, shared between the scheduler and the thread of its functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use runbook_core::lock;
use runbook_format::script::{self, Checks, Expectation, Pattern, Script};
use runbook_format::{PlannedCell, PlannedPass, Role};

use super::names::Binding;
use super::trail::Trail;
use super::{Entry, Job, Names, Run};
use crate::check::{self, Criteria, Judgement};
use crate::http::{self, Account, BaseUrl};
use crate::{Error, Json, Request, Response, Result, Server};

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
    pub(super) unauthorized: BTreeSet<Role>,
    pub(super) accounts: BTreeMap<Role, Arc<Account>>,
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

    pub(crate) fn pass(&self) -> &PlannedPass {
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
}
