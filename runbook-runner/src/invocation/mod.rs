//! One run from start to end, as every front end does it: run, store, write JUnit, record.

mod conclusion;
mod pass_folder;
mod results;
mod shared_pass;

use std::sync::Arc;

pub use conclusion::{Conclusion, Ending};
use results::Results;
use runbook_core::lock;
use runbook_format::{Error, Project, RunbookId, State};

use crate::environment::Environment;
use crate::pipelines::PipelineCase;
use crate::record::{Started, mark_start};
use crate::results::CellResult;
use crate::runtime::Wait;
use crate::{Cancel, Event, Harness, Runner, Selection, Settings};

/// One run of a [`Selection`], with all that it writes. The caller prints, and picks the exit code.
pub struct Invocation {
    runner: Runner,
    selection: Selection,
    cancel: Cancel,
    results: Results,
    started: Started,
    shares_passes: bool,
}

/// What an [`Invocation`] is to run.
#[derive(Default)]
pub struct Work {
    /// The cells.
    pub selection: Selection,
    /// The runbooks that cannot run, each with why. They count as failed.
    pub invalid: Vec<(RunbookId, Error)>,
    /// The groups of the cases that will be given to [`Invocation::run_case`].
    pub pipelines: Vec<RunbookId>,
    /// The names of the tests that are no cells. They tell a retry from another test.
    pub other_tests: Vec<String>,
    /// Under nextest: all the runbooks of the test binary.
    pub suite: Vec<RunbookId>,
}

/// What becomes of the app and the browser after a run.
#[derive(Clone, Copy, PartialEq)]
enum Afterwards {
    Stop,
    Keep,
}

impl Work {
    fn mark_start(&self, project: &Project, settings: &Settings) -> Result<Started, Error> {
        let runbooks = self.selection.runbooks().iter().map(|loaded| &loaded.runbook.id);
        let invalid = self.invalid.iter().map(|(id, _)| id);
        let ids = runbooks.chain(invalid).chain(&self.pipelines).cloned().collect();
        let mut cells = Vec::new();
        for job in self.selection.jobs() {
            let id = &job.loaded.runbook.id;
            cells.extend(job.selected.iter().map(|cell| (id, job.index, cell.step)));
        }
        let mut started = mark_start(project, settings, ids, (cells, &self.other_tests))?;
        started.suite.clone_from(&self.suite);
        Ok(started)
    }
}

impl Invocation {
    /// Marks the start of the run, and removes the JUnit files that it is to replace. It sends nothing
    /// yet. `cancel` stops whatever it runs.
    ///
    /// After an error here, or before, a front end calls [`mark_refused`](crate::record::mark_refused).
    pub fn new(
        project: Project,
        harness: Harness,
        settings: Settings,
        work: Work,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        if settings.record && settings.stress_iteration().is_some() {
            return Err(Error::new(
                "a stress run cannot record as it goes; run `runbook record` after it",
            ));
        }
        if settings.mutate && settings.nextest.is_some() {
            return Err(Error::new(
                "RUNBOOKS_MUTATE needs all tests in one process; use `cargo test` in place of \
                 nextest",
            ));
        }
        Self::with_runner(Runner::new(project, harness, settings)?, work, cancel)
    }

    /// As [`Invocation::new`], with the runner that [`Invocation::run_and_keep`] gave back.
    pub fn with_runner(runner: Runner, work: Work, cancel: &Cancel) -> Result<Self, Error> {
        let environment = runner.environment();
        let started = work.mark_start(&environment.project, &environment.settings)?;
        let mut results = Results::new(&work.selection);
        for (id, problems) in work.invalid {
            results.add_invalid(id, &problems);
        }
        let (selection, cancel) = (work.selection, cancel.clone());
        Ok(Self { runner, selection, cancel, results, started, shares_passes: false })
    }

    /// For a test binary. Under nextest, the processes of a pass then share one run of it. Of the
    /// events of a shared pass, the one to rely on is [`Event::PassFinished`], with this test's cell.
    pub fn share_passes(&mut self) {
        self.shares_passes = true;
    }

    /// What a user should know before the run.
    pub fn warnings(&self) -> Vec<String> {
        self.runner.warnings(&self.selection)
    }

    /// Runs a test that belongs to no runbook, within a function's time. Its failure is masked.
    pub fn run_plain_test(&self, test: fn(&Wait) -> crate::Result) -> Result<(), String> {
        let environment = self.runner.environment();
        let result = environment.wait(&self.cancel).on_own_thread(test);
        result.map_err(|error| environment.secrets.mask(&error.to_string()))
    }

    /// Runs a case of a pipeline, and adds it to the results.
    pub fn run_case(&mut self, case: &PipelineCase) -> CellResult {
        let result = if self.cancel.is_cancelled() {
            let seen = Cancel::MESSAGE.to_owned();
            CellResult {
                detail: seen.clone(),
                seen,
                ..CellResult::of_case(&case.name, State::Blocked)
            }
        } else {
            case.run(self.runner.environment(), &self.cancel)
        };
        self.results.add_case(&case.group, result.clone());
        result
    }

    /// Runs the selection, stops the app, and writes the results.
    pub fn run(self, mut on_event: impl FnMut(&Event)) -> Result<Conclusion, Error> {
        Ok(self.run_then(Afterwards::Stop, &mut on_event)?.0)
    }

    /// As [`Invocation::run`], but the app and the browser stay up in the runner that it gives back.
    pub fn run_and_keep(
        self,
        mut on_event: impl FnMut(&Event),
    ) -> Result<(Conclusion, Option<Runner>), Error> {
        self.run_then(Afterwards::Keep, &mut on_event)
    }

    fn run_then(
        self,
        afterwards: Afterwards,
        on_event: &mut dyn FnMut(&Event),
    ) -> Result<(Conclusion, Option<Runner>), Error> {
        let Self { mut runner, selection, cancel, mut results, started, shares_passes } = self;
        let mut warnings = Vec::new();
        let environment: Arc<Environment> = runner.environment().clone();
        let is_whole = environment.contract.is_some() && selection.is_whole(&environment.project);
        let mut report = |event| {
            on_event(&event);
            results.add(event);
        };
        let ran = if shares_passes {
            shared_pass::run(&mut runner, selection, &cancel, &mut report, &mut warnings)
        } else {
            runner.run(selection, &cancel, report)
        };
        if results.has_runbooks() && afterwards == Afterwards::Stop {
            results.add_teardown_failures(runner.finish(&cancel));
        }
        ran?;
        if let Some(contract) = &environment.contract
            && is_whole
            && results.have_all_passed()
        {
            contract.require_an_operation()?;
        }
        warnings.extend(runner.environment().overload.warning());
        results.warnings = warnings;
        let kept = (afterwards == Afterwards::Keep).then_some(runner);
        let mut conclusion =
            results.conclude(&started, &environment.project, &environment.settings);
        if environment.settings.mutate {
            let tally = std::mem::take(&mut *lock(&environment.mutants));
            conclusion.mutation = Some(tally.report(&environment.secrets));
        }
        if let Some(contract) = &environment.contract {
            let has_all_passed = is_whole && conclusion.ending() == Ending::Passed;
            conclusion.run_warnings.extend(contract.warnings(has_all_passed));
        }
        Ok((conclusion, kept))
    }
}
