//! Gathers the passes of one process by runbook, and says how the run ended.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runbook_format::record::Mode;
use runbook_format::{Error, Project, RunResult, RunbookId};

use super::{Recorded, grid, publish, record, unproven_denials};
use crate::process::{nextest_run, stress_iteration, switch, variable};
use crate::results::{CellResult, RunbookResult};
use crate::run::{Entry, Job, PassResult, Summary};

/// The results of this process: one for each runbook that has a job.
pub struct Collector {
    pub entries: Vec<Arc<Entry>>,
    /// One for each entry, and then any of runbooks that are invalid, and of cases.
    pub results: Vec<RunbookResult>,
    places: HashMap<RunbookId, usize>,
}

impl Collector {
    pub fn new(jobs: &[Job]) -> Self {
        let mut entries: Vec<Arc<Entry>> = jobs.iter().map(|job| job.entry.clone()).collect();
        entries.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Self {
            results: entries.iter().map(|entry| RunbookResult::new(&entry.runbook)).collect(),
            places: entries.iter().map(|entry| entry.runbook.id.clone()).zip(0..).collect(),
            entries,
        }
    }

    pub fn add(&mut self, pass: PassResult) {
        let result = &mut self.results[self.places[&pass.job.entry.runbook.id]];
        result.cells.extend(pass.cells);
        result.failed_ancestors.extend(pass.failed_ancestors);
        result.cleanup_failures.extend(pass.cleanup_failures);
    }

    /// Takes a case of the unit or the pipeline `group`. Those of one group come together.
    pub(crate) fn add_case(&mut self, group: &RunbookId, case: CellResult) {
        if self.results.last().is_none_or(|last| last.id != *group) {
            self.results.push(RunbookResult::of_cases(group.clone()));
        }
        if let Some(last) = self.results.last_mut() {
            last.cells.push(case);
        }
    }

    /// The trajectories of the tests that passed, each under its name. A failure has its own.
    pub(crate) fn drawings(&self) -> impl Iterator<Item = String> {
        self.results.iter().flat_map(|result| {
            let passed = result.cells.iter().filter(|cell| cell.detail.is_empty());
            passed.flat_map(|cell| {
                let head = format!("---- {}::{} ----", result.id, cell.test);
                cell.trajectories.iter().map(move |own| format!("{head}\n{}", own.drawing))
            })
        })
    }

    /// Whether no selected cell is failed or blocked, and every Cleanup worked.
    pub fn passed(&self) -> bool {
        let passed = |result: &RunbookResult| {
            result.result() == RunResult::Passed && result.cleanup_failures.is_empty()
        };
        self.results.iter().all(|result| passed(result) && !result.interrupted)
    }

    /// Stores the results and writes JUnit. With `records`, also records them.
    pub fn finish(
        &mut self,
        project: &Project,
        summary: &Summary,
        junit_file: Option<&Path>,
        records: bool,
    ) -> Result<Vec<Recorded>, Error> {
        for (entry, result) in self.entries.iter().zip(&mut self.results) {
            result.interrupted = summary.interrupted;
            result.lacks_code = result.result() != RunResult::Passed
                && !entry.module.has_functions()
                && entry.compile().lacks_code();
            result.sort(&entry.runbook, &entry.plan);
        }
        let earlier = publish(project, &self.entries, &mut self.results, junit_file)?;
        if !records {
            return Ok(Vec::new());
        }
        if nextest_run().is_none() {
            return record(project, &mut self.results[..self.entries.len()].to_vec(), Mode::Merge);
        }
        // One report for each test would bury the folder, so the last test of a runbook records it.
        let of_this_run = |other: &RunbookResult| {
            let runbooks = &self.results[..self.entries.len()];
            runbooks.iter().any(|own| own.id == other.id && own.invocation == other.invocation)
        };
        let merged = RunbookResult::merge(
            earlier
                .into_iter()
                .filter(of_this_run)
                .chain(self.results[..self.entries.len()].to_vec()),
        );
        let whole = merged.into_values().filter_map(|mut result| {
            let entry = &self.entries[self.places[&result.id]];
            result.complete(&entry.runbook, &entry.plan).then_some(result)
        });
        record(project, &mut whole.collect::<Vec<_>>(), Mode::Merge)
    }

    /// A grid for each runbook that did not pass.
    pub fn grids(&self) -> impl Iterator<Item = String> {
        let failed = self
            .entries
            .iter()
            .zip(&self.results)
            .filter(|(_, result)| result.result() != RunResult::Passed);
        failed.map(|(entry, result)| {
            format!(
                "{}: {}{}",
                result.id,
                result.result(),
                grid(&entry.runbook, &entry.plan, result)
            )
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.entries
            .iter()
            .zip(&self.results)
            .flat_map(|(entry, result)| unproven_denials(&entry.runbook, &entry.plan, result))
    }

    pub fn cleanup_failures(&self) -> impl Iterator<Item = &String> {
        self.results.iter().flat_map(|result| &result.cleanup_failures)
    }
}

/// Whether `RUNBOOKS_RECORD` asks for the run to be recorded.
pub fn records() -> Result<bool, Error> {
    match switch("RUNBOOKS_RECORD")? {
        true if stress_iteration().is_some() => {
            Err(Error::new("a stress run cannot record as it goes; run `runbook record` after it"))
        }
        records => Ok(records),
    }
}

/// The file that `RUNBOOKS_JUNIT` names. Cargo runs a test in its package's folder, which is not
/// where the user typed the path, so a relative one starts at the project's root.
pub fn junit_file(root: &Path) -> Option<PathBuf> {
    variable("RUNBOOKS_JUNIT").map(|file| root.join(file))
}
