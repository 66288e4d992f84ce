//! Under nextest each test is a process. One of them runs the whole pass, and the others take
//! their cells from it.
//!
//! Whatever goes wrong with that, a test can still run alone, up to its own step.

use std::collections::HashMap;

use runbook_core::files::Lock;
use runbook_format::{Error, PlannedCell};

use super::pass_folder::{PassFolder, StoredPass};
use crate::results::CellResult;
use crate::{Cancel, Event, Job, PassResult, Runner, Selection};

/// Runs `selection` as [`Runner::run`] does, unless a shared run of its pass has the result.
pub(super) fn run(
    runner: &mut Runner,
    selection: Selection,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(Event),
    warnings: &mut Vec<String>,
) -> Result<(), Error> {
    if let Some(test) = SharedTest::new(runner, &selection)
        && let Some(pass) = test.result(runner, cancel, on_event, warnings)?
    {
        on_event(Event::PassFinished(pass));
        // With no pass to run, the runner starts nothing.
        return runner.run(Selection::default(), cancel, on_event);
    }
    runner.run(selection, cancel, on_event)
}

/// The one test of this process.
struct SharedTest {
    job: Job,
    step: usize,
    /// The cells of its pass in run order, up to the last that has a test.
    whole: Vec<PlannedCell>,
    folder: PassFolder,
}

impl SharedTest {
    /// `None` unless nextest has started this process for one cell of a pass that has several.
    fn new(runner: &Runner, selection: &Selection) -> Option<Self> {
        let environment = runner.environment();
        let nextest = environment.settings.nextest.as_ref()?;
        let [job] = selection.jobs() else { return None };
        let [cell] = job.selected[..] else { return None };
        let plan = job.plan();
        let mut whole: Vec<_> = plan.in_run_order(&job.loaded.runbook).collect();
        whole.truncate(whole.iter().rposition(|&cell| plan.has_test(cell))? + 1);
        if whole.len() == 1 || !plan.has_test(cell) {
            return None;
        }
        let folder = PassFolder::open(environment, &nextest.run_id, job).ok()?;
        Some(Self { job: job.clone(), step: cell.step, whole, folder })
    }

    /// Gives the test's result, or `None` if it has to run alone. `on_event` gets the events that
    /// are about neither the pass nor the start of the run.
    fn result(
        &self,
        runner: &mut Runner,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(Event),
        warnings: &mut Vec<String>,
    ) -> Result<Option<PassResult>, Error> {
        // A retry must run anew.
        if !self.folder.is_first_try(self.step).unwrap_or(false) {
            return Ok(None);
        }
        // The lock of `serial` is taken only after this one, so the two cannot deadlock.
        let Ok(lock) = self.folder.lock(cancel) else { return Ok(None) };
        // Nextest does not tell its filter. Until a pass has had two tests, the filter may well
        // take one step only, and the later steps must not run.
        let is_wanted = self.folder.run_has_two_tests_of_a_pass().unwrap_or(false);
        if let Some(stored) = self.folder.stored() {
            drop(lock);
            return Ok(self.take(stored, warnings));
        }
        // A pass that is claimed and not stored has ended its process, as by nextest's timeout.
        // It would do that to each of its tests in turn.
        if (is_wanted || self.is_last()) && self.folder.claim().unwrap_or(false) {
            return self.run_whole(runner, cancel, lock, on_event);
        }
        Ok(None)
    }

    fn is_last(&self) -> bool {
        self.whole.last().is_some_and(|last| last.step == self.step)
    }

    fn take(&self, mut stored: StoredPass, warnings: &mut Vec<String>) -> Option<PassResult> {
        // A failed Cleanup fails the test that ran the pass, which no filter has left out. It also
        // fails the last test, since only a retry of that one runs all the steps again.
        if !self.is_last() {
            stored.cleanup_failures.clear();
        }
        let result = self.own_part(&stored, |step| self.folder.cell(step))?;
        if result.cells.iter().any(|cell| cell.state.is_bad()) {
            warnings.push(format!(
                "what the app and the functions printed is in the output of the test that ran this pass: {}",
                stored.ran_by
            ));
        }
        Some(result)
    }

    fn run_whole(
        &self,
        runner: &mut Runner,
        cancel: &Cancel,
        lock: Lock,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<Option<PassResult>, Error> {
        let mut ended = None;
        let selection = Selection::of_separate_cells(&self.job, self.whole.clone());
        runner.run(selection, cancel, |event| match event {
            Event::PassFinished(pass) => ended = Some(pass),
            Event::RunStarted { .. } | Event::PassStarted(_) => {}
            other => on_event(other),
        })?;
        let Some(PassResult { cells, cleanup_failures, .. }) = ended else { return Ok(None) };
        let cells: HashMap<_, _> = self.whole.iter().map(|cell| cell.step).zip(cells).collect();
        let mut bad_steps: Vec<_> = cells.keys().copied().collect();
        bad_steps.retain(|step| cells[step].state.is_bad());
        bad_steps.sort_unstable();
        let ran_by = self.job.loaded.test_name(self.job.plan(), self.step);
        let pass = StoredPass { ran_by, bad_steps, cleanup_failures };

        if !cancel.is_cancelled() {
            // Without it, each other test runs alone.
            let _ = self.folder.store(&pass, cells.iter().map(|(&step, cell)| (step, cell)));
        }
        drop(lock);
        Ok(self.own_part(&pass, |step| cells.get(&step).cloned()))
    }

    /// What the test would report had it run alone.
    fn own_part(
        &self,
        pass: &StoredPass,
        cell_of: impl Fn(usize) -> Option<CellResult>,
    ) -> Option<PassResult> {
        let mut failed_ancestors = Vec::new();
        for &step in &pass.bad_steps {
            if step != self.step && self.job.loaded.runbook.tree.descends(self.step, step) {
                failed_ancestors.push(cell_of(step)?);
            }
        }
        Some(PassResult {
            job: self.job.clone(),
            cells: vec![cell_of(self.step)?],
            failed_ancestors,
            cleanup_failures: pass.cleanup_failures.clone(),
        })
    }
}
