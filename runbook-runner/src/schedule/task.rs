//! What the scheduler gives a turn to: the cells of a pass, or probes.

use runbook_format::PlannedPass;

use super::shared::Shared;
use crate::environment::Environment;
use crate::selection::Job;
use crate::steps::PassRunner;
use crate::{Cancel, Error};

/// Work on one pass of a runbook.
pub(crate) trait Task: 'static {
    type Output: 'static;

    fn job(&self) -> &Job;

    /// Whether nothing may run beside it, whatever its runbook says.
    fn runs_alone(&self) -> bool {
        false
    }

    async fn run(self, turn: Turn<'_>) -> Self::Output;
}

/// What a [`Task`] is given when it may start.
pub(crate) struct Turn<'a> {
    pub(super) shared: &'a Shared,
    pub(crate) cancel: &'a Cancel,
    /// Why no pass can run, such as an app that did not start.
    pub(crate) obstacle: Option<Error>,
}

/// What the scheduler tells of its tasks.
pub(crate) enum Progress<'a, T: Task> {
    AppStarted { base_url: String },
    Started(&'a T),
    Finished(T::Output),
}

impl Turn<'_> {
    pub(crate) fn environment(&self) -> &Environment {
        &self.shared.environment
    }

    pub(crate) fn new_pass(&self, job: &Job, plan: &PlannedPass) -> PassRunner {
        self.shared.new_pass(job, plan, self.cancel)
    }
}
