//! A pass that runs its steps only as far as a probe needs them.

use std::sync::Arc;

use runbook_format::{Outcome, PlannedCell, PlannedPass};

use super::model::Moment;
use super::seats::open_cell;
use crate::explain::Failure;
use crate::schedule::{Turn, failure_of_step, open_pass};
use crate::selection::{Job, LoadedRunbook};
use crate::steps::PassRunner;

pub(super) struct Visit {
    pub(super) runner: PassRunner,
    loaded: Arc<LoadedRunbook>,
    setup_failure: Option<Arc<Failure>>,
    /// By step: its own failure, or that of an ancestor.
    failures: Vec<Option<Arc<Failure>>>,
    /// How many steps lie behind, in run order.
    done: usize,
    /// The step that it was last brought to.
    pub(super) step: Option<usize>,
}

/// The step's cell. A role that has none there gets the common expectation.
pub(super) fn cell_at(plan: &PlannedPass, step: usize) -> PlannedCell {
    plan.cell(step).unwrap_or(PlannedCell {
        step,
        line: None,
        outcome: Outcome::Allowed,
        closed_by: None,
    })
}

impl Visit {
    pub(super) async fn open(turn: &Turn<'_>, job: &Job, plan: &PlannedPass) -> Self {
        let mut runner = turn.new_pass(job, plan);
        runner.is_cut_short = true;
        // A run reports what the steps do against the document.
        runner.pass.breaches.tolerate();
        let setup_failure = open_pass(&mut runner, turn).await.map(Arc::new);
        let failures = vec![None; job.loaded.runbook.steps.len()];
        Self { runner, loaded: job.loaded.clone(), setup_failure, failures, done: 0, step: None }
    }

    pub(super) fn is_set_up(&self) -> bool {
        self.setup_failure.is_none()
    }

    /// Runs all that comes before the moment. Fails if something on the way to the step did.
    pub(super) async fn go_to(&mut self, step: usize, moment: Moment) -> Result<(), Arc<Failure>> {
        if let Some(failure) = &self.setup_failure {
            return Err(failure.clone());
        }
        let loaded = self.loaded.clone();
        let order = loaded.runbook.tree.order();
        let place = order.iter().position(|&other| other == step).unwrap_or_default();
        let is_isolated = loaded.scheduling.isolated;
        let end = match moment {
            Moment::BeforeTheStep => place,
            Moment::AfterCleanup if !is_isolated => order.len(),
            Moment::AfterTheStep | Moment::AfterCleanup => place + 1,
        };
        if is_isolated {
            self.done = self.done.max(place);
        }
        for &next in order.iter().take(end).skip(self.done) {
            self.failures[next] = match self.failure_above(next) {
                None => self.run(next).await.map(Arc::new),
                above => above,
            };
        }
        (self.done, self.step) = (self.done.max(end), Some(step));
        if moment == Moment::AfterCleanup {
            self.runner.remove_data().await;
        }
        self.failures[step].clone().or_else(|| self.failure_above(step)).map_or(Ok(()), Err)
    }

    fn failure_above(&self, step: usize) -> Option<Arc<Failure>> {
        let parents = self.loaded.runbook.tree.parents(step);
        parents.iter().find_map(|&parent| self.failures[parent].clone())
    }

    /// A denied cell is left out, since nothing can rest on it.
    async fn run(&mut self, step: usize) -> Option<Failure> {
        let cell = open_cell(&self.runner.pass.context.plan, step)?;
        let is_waived =
            self.loaded.module.waiver(&self.loaded.runbook.steps[step].id.value).is_some();
        Box::pin(failure_of_step(&mut self.runner, cell, is_waived)).await
    }

    pub(super) async fn close(self) -> Vec<Failure> {
        Box::pin(self.runner.close()).await
    }
}
