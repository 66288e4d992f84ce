//! From how a pass's cells ended to their results, in masked words.

use runbook_format::{Gate, PlannedCell, State};

use super::cell_run::{CellRun, StepOutcome};
use crate::environment::Environment;
use crate::explain::{Failure, command_line, describe_evidence};
use crate::results::CellResult;
use crate::selection::Job;

/// A pass that has ended.
pub(super) struct PassRun<'a> {
    pub(super) job: &'a Job,
    pub(super) environment: &'a Environment,
    /// By step, in file order.
    pub(super) cells: &'a [Option<CellRun>],
}

impl PassRun<'_> {
    pub(super) fn selected(&self) -> Vec<CellResult> {
        self.job.selected.iter().filter_map(|cell| self.result(cell.step)).collect()
    }

    /// The cells that are not selected, and block one that is.
    pub(super) fn failed_ancestors(&self) -> Vec<CellResult> {
        let (selected, tree) = (&self.job.selected, &self.job.loaded.runbook.tree);
        let mut results = Vec::new();
        for PlannedCell { step, .. } in self.job.plan().cells() {
            if self.state_of(step).is_some_and(State::is_bad)
                && selected.iter().all(|cell| cell.step != step)
                && selected.iter().any(|cell| tree.descends(cell.step, step))
            {
                results.extend(self.result(step));
            }
        }
        results
    }

    fn state_of(&self, step: usize) -> Option<State> {
        self.cells[step].as_ref().map(CellRun::state)
    }

    /// Whether its set-up failed, and that blocks every cell of the pass.
    fn is_pass_blocked(&self, run: &CellRun) -> bool {
        matches!(run.outcome, StepOutcome::NotSetUp(_)) && !self.job.loaded.scheduling.isolated
    }

    fn result(&self, index: usize) -> Option<CellResult> {
        let (loaded, plan, secrets) =
            (&self.job.loaded, self.job.plan(), &self.environment.secrets);
        let (step, run) = (&loaded.runbook.steps[index], self.cells[index].as_ref()?);
        let mut result = CellResult::new(step, &plan.key, run.state());
        result.seconds = run.seconds;
        result.pass_blocked = self.is_pass_blocked(run);
        if let Some(evidence) = run.outcome.evidence() {
            if !evidence.log.is_empty() {
                result.log = secrets.mask(&evidence.log.join("\n"));
            }
            result.trace = evidence.trace.as_ref().map(|trace| trace.masked(secrets));
            result.design = evidence.screen.as_ref().and_then(|screen| screen.design.clone());
            result.trajectories =
                evidence.trajectories.iter().map(|calls| calls.masked(secrets)).collect();
        }
        if let StepOutcome::Passed { evidence, shows_evidence: true } = &run.outcome {
            result.screenshot = evidence.screenshot();
            result.evidence =
                describe_evidence(evidence, &loaded.runbook, secrets, &[]).trim_start().into();
        }
        if let Some(failure) = run.outcome.failure() {
            result.screenshot = failure.evidence.screenshot();
            let observation = failure.evidence.observation.as_ref();
            result.observation = observation.map(|it| Box::new(it.masked(secrets)));
            result.seen = failure.seen(secrets);
            result.detail = self.detail(failure, index, index);
        }
        match run.gate {
            Some(Gate::Waived) => {
                result.seen = loaded.module.waiver(&step.id.value).unwrap_or_default().to_owned();
                result.own_state = Some(run.outcome.state());
            }
            Some(gate) => result.seen = plan.reason(&loaded.runbook, gate),
            None => {}
        }
        if result.state == State::BlockedByParent {
            result.detail = self.hidden_cause(index).unwrap_or_default();
        }
        Some(result)
    }

    /// The failure of the step `failed` in full, for the test of the step `shown_by`.
    fn detail(&self, failure: &Failure, failed: usize, shown_by: usize) -> String {
        let (runbook, plan) = (&self.job.loaded.runbook, self.job.plan());
        let mut blocked = Vec::new();
        if self.cells[failed]
            .as_ref()
            .is_some_and(|run| run.state().is_bad() && !self.is_pass_blocked(run))
        {
            let descendants = plan.cells().filter(|cell| runbook.tree.descends(cell.step, failed));
            blocked.extend(descendants.map(|cell| runbook.steps[cell.step].id.value.as_str()));
        }
        let mut rows = vec![("blocks", blocked.join(", "))];
        if let Some(rerun) = &self.environment.settings.rerun {
            rows.push((
                "rerun",
                command_line(&rerun(&runbook.id, &runbook.steps[shown_by], &plan.key)),
            ));
        }
        failure.render(runbook, &self.environment.secrets, &rows)
    }

    /// The failure above a blocked cell, where no selected cell shows it.
    fn hidden_cause(&self, step: usize) -> Option<String> {
        let runbook = &self.job.loaded.runbook;
        let is_cause = |cell: &PlannedCell| {
            runbook.tree.descends(step, cell.step)
                && matches!(self.state_of(cell.step), Some(State::Failed | State::Blocked))
        };
        if !self.job.has_separate_cells && self.job.selected.iter().any(is_cause) {
            return None;
        }
        let cause = self.job.plan().cells().find(is_cause)?.step;
        let run = self.cells[cause].as_ref()?;
        let detail = self.detail(run.outcome.failure()?, cause, step);
        let (id, state) = (&runbook.steps[cause].id.value, run.state());
        Some(format!("blocked by {id}, which is {state}:\n\n{detail}"))
    }
}
