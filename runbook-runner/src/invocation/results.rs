//! Gathers a run's events by runbook, and writes what they come to.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use runbook_format::record::{Mode, assumed};
use runbook_format::{Error, Project, RunResult, RunbookId};

use super::conclusion::Conclusion;
use crate::record::{Recorded, Started, publish, record};
use crate::results::{CellResult, RunbookResult};
use crate::{Event, LoadedRunbook, Selection, Settings};

/// The results of this process.
pub(super) struct Results {
    runbooks: Vec<Arc<LoadedRunbook>>,
    /// One for each of `runbooks`, and then those of invalid runbooks and of pipeline cases.
    all: Vec<RunbookResult>,
    index_of: HashMap<RunbookId, usize>,
    /// By the indexes of runbook and pass, so that it does not matter which pass ended first.
    cleanup_failures: BTreeMap<(usize, usize), Vec<String>>,
    was_cancelled: bool,
    /// About how the passes were run.
    pub(super) warnings: Vec<String>,
}

impl Results {
    pub(super) fn new(selection: &Selection) -> Self {
        let runbooks = selection.runbooks().to_vec();
        Self {
            all: runbooks.iter().map(|loaded| RunbookResult::new(&loaded.runbook)).collect(),
            index_of: runbooks.iter().map(|loaded| loaded.runbook.id.clone()).zip(0..).collect(),
            runbooks,
            cleanup_failures: BTreeMap::new(),
            was_cancelled: false,
            warnings: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, event: Event) {
        match event {
            Event::PassFinished(pass) => {
                let index = self.index_of[&pass.job.loaded.runbook.id];
                self.all[index].cells.extend(pass.cells);
                self.all[index].failed_ancestors.extend(pass.failed_ancestors);
                if !pass.cleanup_failures.is_empty() {
                    self.cleanup_failures.insert((index, pass.job.index), pass.cleanup_failures);
                }
            }
            Event::RunFinished { cancelled } => self.was_cancelled = cancelled,
            Event::RunStarted { .. } | Event::AppStarted { .. } | Event::PassStarted(_) => {}
        }
    }

    pub(super) fn has_runbooks(&self) -> bool {
        !self.runbooks.is_empty()
    }

    pub(super) fn have_all_passed(&self) -> bool {
        !self.was_cancelled
            && self.all.iter().all(|result| result.result() == RunResult::Passed)
            && self.cleanup_failures.values().all(Vec::is_empty)
    }

    /// Those of the run's own teardown. They count as the last runbook's, after any of its passes.
    pub(super) fn add_teardown_failures(&mut self, failures: Vec<String>) {
        if let Some(last) = self.runbooks.len().checked_sub(1) {
            self.cleanup_failures.insert((last, usize::MAX), failures);
        }
    }

    pub(super) fn add_invalid(&mut self, id: RunbookId, problems: &Error) {
        self.all.push(RunbookResult::invalid(id, problems));
    }

    /// Takes a case of the unit or the pipeline `group`. Those of one group come together.
    pub(super) fn add_case(&mut self, group: &RunbookId, case: CellResult) {
        match self.all.last_mut() {
            Some(last) if last.id == *group => last.cells.push(case),
            _ => self.all.push(RunbookResult {
                cells: vec![case],
                ..RunbookResult::of_cases(group.clone())
            }),
        }
    }

    pub(super) fn conclude(
        mut self,
        started: &Started,
        project: &Project,
        settings: &Settings,
    ) -> Conclusion {
        for ((index, _), failures) in std::mem::take(&mut self.cleanup_failures) {
            self.all[index].cleanup_failures.extend(failures);
        }
        for (loaded, result) in self.runbooks.iter().zip(&mut self.all) {
            result.interrupted = self.was_cancelled;
            result.lacks_code = result.result_of_cells() != RunResult::Passed
                && !loaded.module.has_functions()
                && loaded.read_script().lacks_code();
            result.assumed = assumed(&loaded.runbook, &loaded.module.code);
            result.sort(&loaded.runbook, &loaded.plan);
        }
        let written = self.write(started, project, settings);
        Conclusion {
            runbooks: self.runbooks,
            results: self.all,
            was_cancelled: self.was_cancelled,
            run_warnings: self.warnings,
            mutation: None,
            written,
        }
    }

    fn write(
        &mut self,
        started: &Started,
        project: &Project,
        settings: &Settings,
    ) -> Result<Vec<Recorded>, Error> {
        let earlier = publish(started, settings, &self.runbooks, &mut self.all)?;
        if !settings.record {
            return Ok(Vec::new());
        }
        let mut results = self.all[..self.runbooks.len()].to_vec();
        if settings.nextest.is_some() {
            results = self.now_complete(earlier, results);
        }
        record(project, &mut results, Mode::Merge)
    }

    /// Under nextest, one report for each test would bury the folder. So only the test that
    /// completes a runbook records it.
    fn now_complete(
        &self,
        mut earlier: Vec<RunbookResult>,
        ours: Vec<RunbookResult>,
    ) -> Vec<RunbookResult> {
        earlier.retain(|other| {
            ours.iter().any(|result| result.id == other.id && result.invocation == other.invocation)
        });
        let mut complete = Vec::new();
        for (id, mut result) in RunbookResult::merge(earlier.into_iter().chain(ours)) {
            let loaded = &self.runbooks[self.index_of[&id]];
            if result.complete(&loaded.runbook, &loaded.plan) {
                complete.push(result);
            }
        }
        complete
    }
}
