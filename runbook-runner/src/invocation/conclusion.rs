//! What a run came to.

use std::sync::Arc;

use runbook_format::{Error, RunResult};

use crate::record::Recorded;
use crate::results::RunbookResult;
use crate::{LoadedRunbook, MutationReport, report};

/// What a run came to, for a front end to print.
pub struct Conclusion {
    pub(super) runbooks: Vec<Arc<LoadedRunbook>>,
    /// One for each selected runbook, and then those of invalid runbooks and of pipeline cases.
    pub results: Vec<RunbookResult>,
    pub(super) was_cancelled: bool,
    pub(super) run_warnings: Vec<String>,
    /// What the checks would not notice, if [`Settings::mutate`](crate::Settings::mutate) asks.
    pub mutation: Option<MutationReport>,
    /// The runbooks that were recorded, or why the results could not be written.
    pub written: Result<Vec<Recorded>, Error>,
}

/// What a front end makes its exit code from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// No selected cell is failed or blocked, and every Cleanup worked.
    Passed,
    /// One is, or a runbook is invalid, or a Cleanup failed, or the results were not written.
    NotPassed,
    /// The run was stopped early.
    Cancelled,
}

impl Conclusion {
    /// How the run ended.
    pub fn ending(&self) -> Ending {
        if self.was_cancelled {
            Ending::Cancelled
        } else if self.result() == RunResult::Passed {
            Ending::Passed
        } else {
            Ending::NotPassed
        }
    }

    /// The worst result of any runbook, and at best `incomplete` if the run did not do all of its job.
    pub fn result(&self) -> RunResult {
        let is_whole = !self.was_cancelled && self.written.is_ok();
        let at_best = if is_whole { RunResult::Passed } else { RunResult::Incomplete };
        self.results.iter().map(RunbookResult::result).fold(at_best, RunResult::max)
    }

    /// A grid for each runbook that did not pass.
    pub fn grids(&self) -> Vec<String> {
        let pairs = self.runbooks.iter().zip(&self.results);
        pairs
            .filter_map(|(loaded, result)| {
                report::failure_grid(&loaded.runbook, &loaded.plan, result)
            })
            .collect()
    }

    /// The trajectories of the tests that passed, each under its name.
    pub fn drawings(&self) -> Vec<String> {
        self.results.iter().flat_map(report::passed_drawings).collect()
    }

    /// What a user should know about cells that passed, and about how they were run.
    pub fn warnings(&self) -> Vec<String> {
        let pairs = self.runbooks.iter().zip(&self.results);
        pairs
            .flat_map(|(loaded, result)| {
                let mut warnings = report::unproven_denials(loaded, result);
                warnings.extend(report::unnoticed_panics(result));
                warnings
            })
            .chain(self.run_warnings.iter().cloned())
            .collect()
    }

    /// Each as the terminal shows it.
    pub fn cleanup_failures(&self) -> impl Iterator<Item = &String> {
        self.results.iter().flat_map(|result| &result.cleanup_failures)
    }
}
