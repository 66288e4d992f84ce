//! One run from start to end, as every front end does it: run, store, write JUnit, record.

mod conclusion;
mod results;

use std::sync::Arc;

pub use conclusion::{Conclusion, Ending};
use results::Results;
use runbook_format::{Error, Project, RunbookId};

use crate::environment::Environment;
use crate::pipelines::PipelineCase;
use crate::results::CellResult;
use crate::runtime::Wait;
use crate::{Cancel, Event, Harness, Runner, Selection, Settings};

/// One run of a [`Selection`], with all that it writes. The caller prints, and picks the exit code.
pub struct Invocation {
    runner: Runner,
    selection: Selection,
    cancel: Cancel,
    results: Results,
}

impl Invocation {
    /// It starts nothing yet. `cancel` stops whatever it runs.
    pub fn new(
        project: Project,
        harness: Harness,
        settings: Settings,
        selection: Selection,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        if settings.record && settings.stress_iteration().is_some() {
            return Err(Error::new(
                "a stress run cannot record as it goes; run `runbook record` after it",
            ));
        }
        let runner = Runner::new(project, harness, settings)?;
        Ok(Self { runner, results: Results::new(&selection), selection, cancel: cancel.clone() })
    }

    /// What a user should know before the run.
    pub fn warnings(&self) -> Vec<String> {
        self.runner.warnings(&self.selection)
    }

    /// Counts a runbook that cannot run as one that failed.
    pub fn add_invalid(&mut self, id: RunbookId, problems: &Error) {
        self.results.add_invalid(id, problems);
    }

    /// Runs a test that belongs to no runbook, within a function's time. Its failure is masked.
    pub fn run_plain_test(&self, test: fn(&Wait) -> crate::Result) -> Result<(), String> {
        let environment = self.runner.environment();
        let result = environment.wait(&self.cancel).on_own_thread(test);
        result.map_err(|error| environment.secrets.mask(&error.to_string()))
    }

    /// Runs a case of a pipeline, and adds it to the results.
    pub fn run_case(&mut self, case: &PipelineCase) -> CellResult {
        let result = case.run(self.runner.environment(), &self.cancel);
        self.results.add_case(&case.group, result.clone());
        result
    }

    /// Runs the selection, stops the app, and writes the results.
    pub fn run(self, mut on_event: impl FnMut(&Event)) -> Result<Conclusion, Error> {
        let Self { mut runner, selection, cancel, mut results } = self;
        runner.run(selection, &cancel, |event| {
            on_event(&event);
            results.add(event);
        })?;
        let environment: Arc<Environment> = runner.environment().clone();
        drop(runner);
        Ok(results.conclude(&environment.project, &environment.settings))
    }
}
