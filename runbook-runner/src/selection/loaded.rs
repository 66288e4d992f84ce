//! A runbook with its plan and its code.

use std::sync::Arc;

use runbook_core::diagnostic::Diagnostic;
use runbook_format::config::Scheduling;
use runbook_format::script::Script;
use runbook_format::{Checked, Error, Plan, PlannedPass, Project, Runbook, Surface, UpstreamMode};

use crate::Module;

/// A valid runbook, ready to run.
pub struct LoadedRunbook {
    /// What its file says.
    pub runbook: Arc<Runbook>,
    /// Its passes and cells.
    pub plan: Plan,
    pub(crate) module: Arc<Module>,
    pub(crate) scheduling: Scheduling,
    pub(super) warnings: Vec<Diagnostic>,
}

impl LoadedRunbook {
    /// Fails with its problems if the runbook is invalid, or has nothing to run.
    pub fn new(project: &Project, mut checked: Checked, module: Module) -> Result<Self, Error> {
        let warnings = std::mem::take(&mut checked.warnings);
        let runbook = checked.valid()?;
        if let Some(problem) = runbook.nothing_to_run() {
            return Err(Error::in_file(&runbook.source, &[problem]));
        }
        let mut scheduling = project.config.harness.scheduling(&runbook.id);
        scheduling.isolated |= module.isolated;
        let plan = Plan::new(project, &runbook);
        Ok(Self {
            runbook: Arc::new(runbook),
            plan,
            module: Arc::new(module),
            scheduling,
            warnings,
        })
    }

    /// `<runbook id>::S01 <title> as <role> in <case> @ <viewport>`.
    pub fn test_name(&self, pass: &PlannedPass, step: usize) -> String {
        [self.runbook.id.as_str(), "::", &pass.key.test_name(&self.runbook.steps[step])].concat()
    }

    /// What runbooks are sorted by: those tagged `critical` run first, and then by id.
    pub fn run_order(&self) -> impl Ord + use<> {
        (!self.runbook.front.has_tag("critical"), self.runbook.id.clone())
    }

    pub(crate) fn is_ui(&self) -> bool {
        self.runbook.front.surface == Surface::Ui
    }

    /// Which API the app must call for this runbook.
    pub(crate) fn upstream(&self) -> UpstreamMode {
        if self.is_ui() { self.runbook.front.upstream } else { UpstreamMode::Live }
    }

    pub(crate) fn read_script(&self) -> Script {
        Script::new(&self.runbook, &self.module.code)
    }
}
