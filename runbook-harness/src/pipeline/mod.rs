//! Pipelines under the harness: their cases as tests, and their units in a runbook's functions.

use std::collections::HashSet;
use std::time::Instant;

use runbook_core::diagnostic::printable;
use runbook_core::text::on_one_line;
use runbook_format::{RunbookId, State};
use runbook_pipeline::host::Host;
pub(crate) use runbook_pipeline::host::Suite;
use runbook_pipeline::{Call, Config, Data, Pipeline, Unit};

use crate::code::on_own_thread;
use crate::results::{CellResult, Trajectory};
use crate::run::{INTERRUPTED, Run};
use crate::{Harness, Pass, Result};

impl Harness {
    /// Makes a test of each case of `pipeline`, and of the units that it lists.
    ///
    /// The cases of the units that `unit!` finds are tests anyway. They use the recordings of the
    /// first pipeline.
    pub fn pipeline<I: Data, O: Data, C: Config>(mut self, pipeline: Pipeline<I, O, C>) -> Self {
        self.suite.add(&pipeline);
        self
    }
}

impl Pass {
    /// Runs or replays `unit`. The cell shows its trajectory.
    pub async fn call<I: Data, O: Data, C: Config>(
        &self,
        unit: &Unit<I, O, C>,
        input: I,
    ) -> Result<O> {
        self.run(&Pipeline::of(unit.clone()), input).await
    }

    /// Runs `pipeline`. The cell shows its trajectory.
    pub async fn run<I: Data, O: Data, C: Config>(
        &self,
        pipeline: &Pipeline<I, O, C>,
        input: I,
    ) -> Result<O> {
        let done = pipeline.run_in(host(&self.session.run), input).await;
        self.session.memory().trail.trajectories.push(trajectory(&done.trajectory));
        Ok(done.output?)
    }
}

/// A case of a unit or a pipeline, as a test.
pub(crate) struct Case {
    /// `pipeline::<its unit or pipeline>`.
    pub(crate) group: RunbookId,
    pub(crate) name: String,
    case: runbook_pipeline::Case,
}

pub(crate) fn cases(suite: Suite) -> Result<Vec<Case>, runbook_format::Error> {
    let mut names = HashSet::new();
    // A list of tests has one on each line, and nextest trims it.
    let listed = |name: &str| printable(&on_one_line(name));
    let test = |case: runbook_pipeline::Case| {
        let (owner, name) = (listed(case.owner()), listed(case.name()));
        if name.is_empty() || !names.insert((owner.clone(), name.clone())) {
            let why =
                format!("each case of `{owner}` needs a name of its own, and \"{name}\" is none");
            return Err(runbook_format::Error::new(why));
        }
        Ok(Case { group: RunbookId::new(&format!("pipeline::{owner}")), name, case })
    };
    suite.into_cases().into_iter().map(test).collect()
}

impl Case {
    pub(crate) fn run(&self, run: &Run) -> CellResult {
        let (start, case, host) = (Instant::now(), self.case.clone(), host(run));
        // The host's deadline comes first, and leaves the after-all hooks this long.
        let wait = crate::code::Wait { limit: run.wait().limit * 2, interrupted: None };
        let done =
            on_own_thread(&wait, move |wait| wait.block_on(async { Ok(case.run_in(host).await) }));
        let trajectories: Vec<_> = done.iter().map(|done| trajectory(&done.trajectory)).collect();
        let error = done.and_then(|done| Ok(done.output?)).err();
        let mut result = CellResult::of_case(
            &self.name,
            error.as_ref().map_or(State::Passed, |_| State::Failed),
        );
        if let Some(error) = error {
            result.seen = printable(&run.secrets.mask(&error.to_string()));
            let drawings = trajectories.iter().map(|own| format!("\n\n{}", own.drawing));
            result.detail = result.seen.clone() + &drawings.collect::<String>();
        }
        CellResult { seconds: start.elapsed().as_secs_f64(), trajectories, ..result }
    }
}

fn host(run: &Run) -> Host {
    let mut wait = run.wait();
    // Just before a function is given up, so that the trajectory shows where it hung.
    let limit = wait.limit.mul_f64(0.95);
    let deadline = async move {
        let interrupted =
            async { wait.interrupted.as_mut()?.wait_for(|&is| is).await.ok().map(drop) };
        tokio::select! {
            Some(()) = interrupted => INTERRUPTED.to_owned(),
            () = tokio::time::sleep(limit) => wait.timed_out().to_string(),
        }
    };
    Host {
        base: run.package.clone(),
        secrets: run.secrets.clone(),
        deadline: Some(Box::pin(deadline)),
        ..Host::default()
    }
}

fn trajectory(root: &Call) -> Trajectory {
    Trajectory { drawing: root.to_string(), root: serde_json::to_value(root).unwrap_or_default() }
}
