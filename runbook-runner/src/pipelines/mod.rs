//! Pipelines under the harness: their cases as tests, and their units in a runbook's functions.

use std::collections::HashSet;
use std::time::Instant;

use runbook_core::diagnostic::printable;
use runbook_core::text::on_one_line;
use runbook_format::{RunbookId, State};
use runbook_pipeline::host::Host;
use runbook_pipeline::{Call, Config, Data, Pipeline, Unit};

use crate::environment::Environment;
use crate::results::{CellResult, Trajectory};
use crate::runtime::Wait;
use crate::{Cancel, Harness, Pass, Result};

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
        let context = self.context();
        let done = pipeline.run_in(host(&context.environment, context.wait()), input).await;
        self.state().transcript.add_trajectory(trajectory(&done.trajectory));
        Ok(done.output?)
    }
}

/// A case of a unit or a pipeline, as a test.
pub struct PipelineCase {
    /// `pipeline::<its unit or pipeline>`.
    pub group: RunbookId,
    /// Its name within the group.
    pub name: String,
    case: runbook_pipeline::Case,
}

impl PipelineCase {
    /// Takes the cases of the harness's pipelines, and those of the units that `unit!` found.
    pub fn take_all(harness: &mut Harness) -> Result<Vec<Self>, runbook_format::Error> {
        // A list of tests has one on each line, and nextest trims it.
        let as_listed = |name: &str| printable(&on_one_line(name));
        let (mut all, mut names) = (Vec::new(), HashSet::new());
        for case in std::mem::take(&mut harness.suite).into_cases() {
            let (owner, name) = (as_listed(case.owner()), as_listed(case.name()));
            if name.is_empty() || !names.insert((owner.clone(), name.clone())) {
                let why = format!(
                    "each case of `{owner}` needs a name of its own, but \"{name}\" is empty or \
                     used twice"
                );
                return Err(runbook_format::Error::new(why));
            }
            all.push(Self { group: RunbookId::new(&format!("pipeline::{owner}")), name, case });
        }
        Ok(all)
    }

    pub(crate) fn run(&self, environment: &Environment, cancel: &Cancel) -> CellResult {
        let (start, case, wait) = (Instant::now(), self.case.clone(), environment.wait(cancel));
        // The host's deadline comes first, and leaves the after-all hooks as long again.
        let with_hooks = Wait { limit: wait.limit * 2, ..wait.uncancellable() };
        let host = host(environment, wait);
        let done = with_hooks
            .on_own_thread(|wait| wait.block_on(async move { Ok(case.run_in(host).await) }));

        let mut result = CellResult::of_case(&self.name, State::Passed);
        if let Ok(done) = &done {
            result.trajectories.push(trajectory(&done.trajectory));
        }
        if let Err(error) = done.and_then(|done| Ok(done.output?)) {
            result.state = State::Failed;
            result.seen = printable(&environment.secrets.mask(&error.to_string()));
            result.detail = result.seen.clone();
            for trajectory in &result.trajectories {
                result.detail += &format!("\n\n{}", trajectory.drawing);
            }
        }
        result.seconds = start.elapsed().as_secs_f64();
        result
    }
}

fn host(environment: &Environment, wait: Wait) -> Host {
    // Just before a function is given up, so that the trajectory shows where it hung.
    let limit = wait.limit.mul_f64(0.95);
    let deadline = async move {
        tokio::select! {
            () = wait.cancel.cancelled() => Cancel::MESSAGE.to_owned(),
            () = tokio::time::sleep(limit) => wait.timed_out().to_string(),
        }
    };
    Host {
        base: environment.settings.package.clone(),
        secrets: environment.secrets.clone(),
        deadline: Some(Box::pin(deadline)),
        ..Host::default()
    }
}

fn trajectory(root: &Call) -> Trajectory {
    Trajectory { drawing: root.to_string(), root: serde_json::to_value(root).unwrap_or_default() }
}
