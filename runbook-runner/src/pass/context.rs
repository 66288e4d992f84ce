//! Which pass this is, and how far it has come.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use runbook_core::lock;
use runbook_format::script::{ApiStep, Script, StepScript};
use runbook_format::{PlannedCell, PlannedPass, Role, Runbook, Surface, UpstreamMode};

use crate::app::AppState;
use crate::check::CustomType;
use crate::environment::Environment;
use crate::http::{self, BaseUrl};
use crate::mock::PassUpstreams;
use crate::runtime::{Log, Wait};
use crate::{Cancel, Result};

/// Where a pass is.
#[derive(Clone, Copy, Default)]
pub(crate) enum Phase {
    #[default]
    Preconditions,
    Step(PlannedCell),
    Cleanup,
}

/// A pass's in-process app.
pub(crate) struct OwnApp {
    pub(crate) base: BaseUrl,
    /// Weak, since the end of the pass must drop it and see that to its end.
    pub(crate) state: Option<Weak<AppState>>,
}

/// Which pass this is. Only its phase and its stand-in change once it is open.
pub(crate) struct PassContext {
    pub(crate) environment: Arc<Environment>,
    pub(crate) cancel: Cancel,
    pub(crate) runbook: Arc<Runbook>,
    pub(crate) script: Arc<Script>,
    pub(crate) plan: PlannedPass,
    /// Whether each step has Preconditions and Cleanup of its own.
    pub(crate) is_isolated: bool,
    /// The `#[placeholder]` functions, by name.
    pub(crate) custom_types: Vec<(&'static str, CustomType)>,
    /// `<unique>`.
    pub(crate) unique: String,
    /// The in-process app, once it has started.
    pub(crate) own_app: OnceLock<OwnApp>,
    /// The panics and events of the threads that work for this pass.
    pub(crate) app_log: Arc<Log>,
    /// The mocks of `harness.upstreams`, if there are any, from before the app starts.
    pub(crate) upstreams: OnceLock<Arc<PassUpstreams>>,
    pub(crate) phase: Mutex<Phase>,
    /// While a probe takes a step as another role: its index among those of `roles.json`.
    pub(crate) stand_in: Mutex<Option<usize>>,
}

impl PassContext {
    pub(crate) fn phase(&self) -> Phase {
        *lock(&self.phase)
    }

    /// `None` during Preconditions and Cleanup.
    pub(crate) fn cell(&self) -> Option<PlannedCell> {
        match self.phase() {
            Phase::Step(cell) => Some(cell),
            Phase::Preconditions | Phase::Cleanup => None,
        }
    }

    pub(crate) fn step_index(&self) -> Option<usize> {
        self.cell().map(|cell| cell.step)
    }

    pub(crate) fn step(&self) -> Option<&StepScript> {
        Some(&self.script.steps[self.step_index()?])
    }

    pub(crate) fn api_step(&self) -> Option<&ApiStep> {
        self.step()?.as_api()
    }

    /// The pass's role or, with role tracking off, the `As:` of the step.
    pub(crate) fn role(&self) -> Option<&Role> {
        self.own_role().or_else(|| self.step()?.account.as_ref())
    }

    fn own_role(&self) -> Option<&Role> {
        match *lock(&self.stand_in) {
            Some(index) => self.environment.project.registry.as_ref()?.roles().get(index),
            None => self.plan.key.role.as_ref(),
        }
    }

    /// Who signs the step's request.
    pub(crate) fn caller(&self) -> Role {
        let written = self.step().and_then(|step| step.account.as_ref());
        written.or(self.own_role()).cloned().unwrap_or_else(Role::anonymous)
    }

    pub(crate) fn custom_type(&self, name: &str) -> Option<CustomType> {
        self.custom_types.iter().find(|custom| custom.0 == name).map(|custom| custom.1)
    }

    pub(crate) fn base_url(&self) -> Result<&BaseUrl> {
        match self.own_app.get() {
            Some(app) => Ok(&app.base),
            None => self.environment.app.base_url(),
        }
    }

    pub(crate) fn app_state(&self) -> Option<Arc<AppState>> {
        self.own_app.get()?.state.as_ref()?.upgrade()
    }

    pub(crate) fn is_ui(&self) -> bool {
        self.runbook.front.surface == Surface::Ui
    }

    pub(crate) fn is_mocked(&self) -> bool {
        self.is_ui() && self.runbook.front.upstream == UpstreamMode::Mocked
    }

    /// The live API, which a mocked runbook must not reach.
    pub(crate) fn forbidden_url(&self) -> Option<String> {
        let upstream = self.environment.project.config.upstream.as_ref();
        upstream.filter(|_| self.is_mocked())?.base_url.as_deref().map(http::normalize)
    }

    /// How to wait for a user's function.
    pub(crate) fn wait(&self) -> Wait {
        let wait = self.environment.wait(&self.cancel);
        if matches!(self.phase(), Phase::Cleanup) { wait.uncancellable() } else { wait }
    }
}
