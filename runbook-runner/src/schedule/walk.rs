//! Takes one pass through the tree of steps, and applies the parent rules.

use std::sync::Arc;
use std::time::{Duration, Instant};

use runbook_format::{PlannedCell, State};

use super::cell_results::PassRun;
use super::cell_run::{CellRun, StepOutcome};
use super::task::{Task, Turn};
use crate::Error;
use crate::error::refuse_faults;
use crate::event::PassResult;
use crate::explain::Failure;
use crate::pass::Phase;
use crate::results::APP_PANIC;
use crate::selection::Job;
use crate::steps::PassRunner;

/// How long a failure waits for the output of the app's command, which comes by another way than its reply.
const OUTPUT_DELAY: Duration = Duration::from_millis(50);

struct Walk<'a> {
    turn: &'a Turn<'a>,
    job: &'a Job,
    open: Option<OpenPass>,
    /// By step, in file order.
    cells: Vec<Option<CellRun>>,
    cleanup_failures: Vec<String>,
}

/// A pass between its Preconditions and its Cleanup.
struct OpenPass {
    runner: PassRunner,
    setup_failure: Option<Arc<Failure>>,
}

impl Task for Job {
    type Output = PassResult;

    fn job(&self) -> &Job {
        self
    }

    async fn run(self, turn: Turn<'_>) -> PassResult {
        run(self, &turn).await
    }
}

async fn run(job: Job, turn: &Turn<'_>) -> PassResult {
    let (runbook, is_isolated) = (&job.loaded.runbook, job.loaded.scheduling.isolated);
    let cells = runbook.steps.iter().map(|_| None).collect();
    let mut walk = Walk { turn, job: &job, open: None, cells, cleanup_failures: Vec::new() };
    let last = job.selected.last().map(|cell| cell.step);
    for cell in job.plan().in_run_order(runbook) {
        // A filter must not change a result, and a step may rest on any before it. An isolated
        // step rests only on its ancestors.
        let needs_it = |selected: &PlannedCell| {
            selected.step == cell.step || runbook.tree.descends(selected.step, cell.step)
        };
        if is_isolated && !job.selected.iter().any(needs_it) {
            continue;
        }
        walk.cells[cell.step] = Some(walk.cell(cell).await);
        if is_isolated {
            walk.close().await;
        }
        if Some(cell.step) == last {
            break;
        }
    }
    walk.close().await;
    // Only now are all the secrets of the pass known, so only now is it put into words.
    let run = PassRun { job: &job, environment: turn.environment(), cells: &walk.cells };
    let (cells, failed_ancestors) = (run.selected(), run.failed_ancestors());
    let cleanup_failures = walk.cleanup_failures;
    PassResult { job, cells, failed_ancestors, cleanup_failures }
}

impl Walk<'_> {
    fn state_of(&self, step: usize) -> Option<State> {
        self.cells[step].as_ref().map(CellRun::state)
    }

    /// A step with `Expected: ?` has not passed. But once its request has gone through, its children
    /// run, so that one run shows all that `runbook accept` is to fill in.
    fn state_as_parent(&self, step: usize) -> Option<State> {
        let run = self.cells[step].as_ref()?;
        let has_gone_through = match &run.outcome {
            StepOutcome::Passed { .. } => true,
            StepOutcome::Failed(failure) => failure
                .evidence
                .observation
                .as_ref()
                .is_some_and(|it| it.is_unstated && it.status < 400),
            StepOutcome::NotRun | StepOutcome::NotSetUp(_) => false,
        };
        Some(if has_gone_through { State::Passed } else { run.state() })
    }

    async fn cell(&mut self, cell: PlannedCell) -> CellRun {
        let (loaded, plan) = (&self.job.loaded, self.job.plan());
        let is_waived = loaded.module.waiver(&loaded.runbook.steps[cell.step].id.value).is_some();
        let mut gate = plan.gate(&loaded.runbook, cell, is_waived, |step| self.state_of(step));
        // A waived step still runs, since its children may need what it does.
        let runs =
            plan.gate(&loaded.runbook, cell, false, |step| self.state_as_parent(step)).is_none();
        if runs && self.open.is_none() {
            let mut runner = self.turn.new_pass(self.job, plan);
            let setup_failure = open_pass(&mut runner, self.turn).await.map(Arc::new);
            self.open = Some(OpenPass { runner, setup_failure });
        }
        let start = Instant::now();
        let outcome = match &mut self.open {
            Some(OpenPass { setup_failure: Some(failure), .. }) => {
                gate = gate.filter(|gate| gate.holds_in_blocked_pass());
                StepOutcome::NotSetUp(failure.clone())
            }
            Some(open) if runs => run_step(&mut open.runner, cell, is_waived).await,
            _ => StepOutcome::NotRun,
        };
        CellRun { gate, outcome, seconds: start.elapsed().as_secs_f64() }
    }

    async fn close(&mut self) {
        let Some(open) = self.open.take() else { return };
        let (runbook, secrets) = (&self.job.loaded.runbook, &self.turn.environment().secrets);
        for failure in Box::pin(open.runner.close()).await {
            let title = format!("{}{}", runbook.id, self.job.plan().key.suffix());
            self.cleanup_failures
                .push(format!("{title}: {}", failure.render(runbook, secrets, &[])));
        }
    }
}

/// Starts the pass's app, and runs its Preconditions. Gives what failed.
pub(crate) async fn open_pass(runner: &mut PassRunner, turn: &Turn<'_>) -> Option<Failure> {
    let start = Instant::now();
    let opened = match &turn.obstacle {
        Some(error) => Err(error.clone()),
        None => turn.cancel.or(runner.open()).await,
    };
    Some(Box::pin(failure(opened.err()?.into_blocked(), runner, start)).await)
}

/// Runs a step whose own result is not reported.
pub(crate) async fn failure_of_step(
    runner: &mut PassRunner,
    cell: PlannedCell,
    is_waived: bool,
) -> Option<Failure> {
    match run_step(runner, cell, is_waived).await {
        StepOutcome::Failed(failure) if !is_waived => Some(*failure),
        _ => None,
    }
}

async fn run_step(runner: &mut PassRunner, cell: PlannedCell, is_waived: bool) -> StepOutcome {
    let pass = runner.pass.clone();
    let context = &pass.context;
    pass.enter(Phase::Step(cell));
    let start = Instant::now();
    let faults =
        if is_waived { Vec::new() } else { context.script.steps[cell.step].faults_of(cell) };
    let result = match refuse_faults(faults) {
        Ok(()) => context.cancel.or(runner.step(cell)).await,
        blocked => blocked,
    };
    let step = &context.runbook.steps[cell.step];
    if let Err(error) = result {
        let failure = Box::pin(failure(error.at(step.id.span), runner, start)).await;
        return StepOutcome::Failed(Box::new(failure));
    }
    for panic in context.app_log.panics_since(start) {
        context.environment.secrets.find_in_text(&panic);
        pass.transcript.log(format!("{APP_PANIC} {panic}"));
    }
    let shows_evidence = context.environment.settings.evidence || step.design.is_some();
    if shows_evidence {
        note_screen(runner).await;
    } else {
        pass.transcript.start_anew();
    }
    StepOutcome::Passed { evidence: Box::new(pass.transcript.take()), shows_evidence }
}

/// With the page as it is now, and what the app has said since `start`.
async fn failure(error: Error, runner: &PassRunner, start: Instant) -> Failure {
    note_screen(runner).await;
    let context = &runner.pass.context;
    if context.environment.app.is_command() && runner.pass.transcript.has_exchanges_or_screen() {
        tokio::time::sleep(OUTPUT_DELAY).await;
    }
    Failure::new(error, &runner.pass).with_app_lines(&runner.pass, start)
}

async fn note_screen(runner: &PassRunner) {
    if !runner.pass.context.cancel.is_cancelled() {
        // Boxed, so that the future of an api step stays small.
        Box::pin(runner.browser.note_screen()).await;
    }
}
