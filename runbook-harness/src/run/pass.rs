//! Takes one pass through the tree, and gives each selected cell its state.

use std::sync::Arc;
use std::time::Instant;

use runbook_format::{Gate, PlannedCell, State};

use super::failure::Failure;
use super::scope::{Scope, blocked_by};
use super::{Job, Run, Session, Trail};
use crate::results::{CellResult, Trajectory};
use crate::{Error, Result};

/// What came of a [`Job`].
pub struct PassResult {
    pub job: Job,
    /// One for each selected cell, in the same order.
    pub cells: Vec<CellResult>,
    /// Those that are not selected, and block one that is.
    pub failed_ancestors: Vec<CellResult>,
    /// Each as the terminal shows it.
    pub cleanup_failures: Vec<String>,
}

/// How a cell ended, before it is put into words.
struct Ending {
    state: State,
    gate: Option<Gate>,
    /// Of the step itself, if it ran, or of the Preconditions.
    outcome: Option<Result<(), Arc<Failure>>>,
    pass_blocked: bool,
    seconds: f64,
    log: Vec<String>,
    trajectories: Vec<Trajectory>,
    /// Of a step that passed, where it is asked for.
    evidence: Option<Box<Trail>>,
}

struct Walk<'j> {
    run: &'j Arc<Run>,
    job: &'j Job,
    /// Why the app that all passes share is not up.
    no_app: Option<&'j Error>,
    scope: Option<(Scope, Result<(), Arc<Failure>>)>,
    endings: Vec<Option<Ending>>,
    cleanup_failures: Vec<String>,
}

pub(super) async fn run(run: &Arc<Run>, job: Job, no_app: Option<&Error>) -> PassResult {
    let (entry, pass) = (&job.entry, job.plan());
    let endings = entry.runbook.steps.iter().map(|_| None).collect();
    let mut walk =
        Walk { run, job: &job, no_app, scope: None, endings, cleanup_failures: Vec::new() };
    // A filter must not change a result, and a step may rest on any before it.
    let last = job.selected.last().map(|cell| cell.step);
    let is_needed = |step: usize| {
        let needs = |selected: &PlannedCell| {
            selected.step == step || entry.runbook.tree.descends(selected.step, step)
        };
        !entry.scheduling.isolated || job.selected.iter().any(needs)
    };
    for cell in pass.in_run_order(&entry.runbook).filter(|cell| is_needed(cell.step)) {
        walk.endings[cell.step] = Some(walk.cell(cell).await);
        if entry.scheduling.isolated {
            walk.close().await;
        }
        if Some(cell.step) == last {
            break;
        }
    }
    walk.close().await;
    let cells = job.selected.iter().filter_map(|&cell| walk.result(cell)).collect();
    let blocks_selected = |cell: &PlannedCell| {
        walk.state_of(cell.step).is_some_and(State::is_bad)
            && job.selected.iter().all(|selected| selected.step != cell.step)
            && job
                .selected
                .iter()
                .any(|selected| entry.runbook.tree.descends(selected.step, cell.step))
    };
    let failed_ancestors =
        pass.cells().filter(blocks_selected).filter_map(|cell| walk.result(cell)).collect();
    let cleanup_failures = walk.cleanup_failures;
    PassResult { job, cells, failed_ancestors, cleanup_failures }
}

impl Walk<'_> {
    fn state_of(&self, step: usize) -> Option<State> {
        self.endings[step].as_ref().map(|ending| ending.state)
    }

    async fn cell(&mut self, cell: PlannedCell) -> Ending {
        let (entry, pass) = (&self.job.entry, self.job.plan());
        let waived = entry.module.waiver(&entry.runbook.steps[cell.step].id.value).is_some();
        let gate_for = |waived| pass.gate(&entry.runbook, cell, waived, |step| self.state_of(step));
        // A waived step still runs, since its children may need what it does.
        let (gate, runs) = (gate_for(waived), gate_for(false).is_none());
        if runs && self.scope.is_none() {
            self.scope = Some(self.open().await);
        }
        let start = Instant::now();
        let (mut outcome, mut log, mut pass_blocked) = (None, Vec::new(), false);
        let (mut evidence, mut trajectories) = (None, Vec::new());
        match &mut self.scope {
            Some((_, Err(failure))) => {
                (outcome, pass_blocked) = (Some(Err(failure.clone())), !entry.scheduling.isolated)
            }
            Some((scope, Ok(()))) if runs => {
                let session = scope.session.clone();
                session.begin(cell);
                let faults = session.script().steps[cell.step].faults_of(cell).filter(|_| !waived);
                let done = match blocked_by(faults) {
                    Ok(()) => self.run.unless_interrupted(scope.step(cell)).await,
                    blocked => blocked,
                };
                let done = done.and_then(|()| session.check_refusals());
                let step = &entry.runbook.steps[cell.step];
                let (heading, keeps) = (step.id.span, self.run.evidence || step.design.is_some());
                if (keeps || done.is_err()) && !self.run.is_interrupted() {
                    Box::pin(session.screens.capture(&session)).await;
                }
                outcome =
                    Some(done.map_err(|error| Arc::new(Failure::new(&session, error.at(heading)))));
                log = std::mem::take(&mut session.memory().trail.log);
                trajectories = std::mem::take(&mut session.memory().trail.trajectories);
                evidence = keeps.then(|| Box::new(std::mem::take(&mut session.memory().trail)));
            }
            _ => {}
        }
        let gate = gate.filter(|gate| !pass_blocked || gate.holds_in_blocked_pass());
        Ending {
            state: gate.map_or_else(|| own_state(outcome.as_ref()), Gate::state),
            gate,
            outcome,
            pass_blocked,
            seconds: start.elapsed().as_secs_f64(),
            log,
            trajectories,
            evidence,
        }
    }

    async fn open(&self) -> (Scope, Result<(), Arc<Failure>>) {
        let session = Session::new(self.run.clone(), self.job);
        let mut scope = Scope::new(session.clone());
        let opened = match self.no_app {
            Some(error) => Err(error.clone()),
            None => self.run.unless_interrupted(scope.open()).await,
        };
        if opened.is_err() && !self.run.is_interrupted() {
            Box::pin(session.screens.capture(&session)).await;
        }
        (scope, opened.map_err(|error| Arc::new(Failure::new(&session, error.into_blocked()))))
    }

    async fn close(&mut self) {
        let Some((scope, _)) = self.scope.take() else { return };
        let title = format!("{}{}", self.job.entry.runbook.id, self.job.plan().key.suffix());
        let failures = Box::pin(scope.close()).await;
        self.cleanup_failures.extend(failures.iter().map(|failure| {
            format!("{title}: {}", failure.render(&self.job.entry.runbook, &self.run.secrets, &[]))
        }));
    }

    /// Put into words only now, when all the secrets of the pass are known.
    fn result(&self, cell: PlannedCell) -> Option<CellResult> {
        let (entry, pass) = (&self.job.entry, self.job.plan());
        let step = &entry.runbook.steps[cell.step];
        let ending = self.endings[cell.step].as_ref()?;
        let mut result = CellResult::new(step, &pass.key, ending.state);
        (result.seconds, result.pass_blocked) = (ending.seconds, ending.pass_blocked);
        if !ending.log.is_empty() {
            result.log = self.run.secrets.mask(&ending.log.join("\n"));
        }
        result.trajectories =
            ending.trajectories.iter().map(|own| own.masked(&self.run.secrets)).collect();
        let failure = ending.outcome.as_ref().and_then(|outcome| outcome.as_ref().err());
        if let Some(trail) = failure.map(|failure| &failure.trail).or(ending.evidence.as_deref()) {
            result.screenshot = trail.screen.as_ref().and_then(|screen| screen.screenshot.clone());
            if failure.is_none() {
                result.evidence =
                    trail.render(&entry.runbook, &self.run.secrets, &[]).trim_start().into();
            }
        }
        if let Some((seen, detail)) = self.describe(cell.step, cell.step) {
            (result.seen, result.detail) = (seen, detail);
        }
        match ending.gate {
            Some(Gate::Waived) => {
                result.seen = entry.module.waiver(&step.id.value).unwrap_or_default().to_owned();
                result.own_state = Some(own_state(ending.outcome.as_ref()));
            }
            Some(gate) => result.seen = pass.reason(&entry.runbook, gate),
            None => {}
        }
        if ending.state == State::BlockedByParent {
            result.detail = self.hidden_cause(cell.step).unwrap_or_default();
        }
        Some(result)
    }

    /// What was seen at `step`, in short and in full, for the test of the step `asked`.
    fn describe(&self, step: usize, asked: usize) -> Option<(String, String)> {
        let ending = self.endings[step].as_ref()?;
        let failure = ending.outcome.as_ref()?.as_ref().err()?;
        let (entry, pass) = (&self.job.entry, self.job.plan());
        let is_blocked = |other: &PlannedCell| {
            ending.state.is_bad()
                && !ending.pass_blocked
                && entry.runbook.tree.descends(other.step, step)
        };
        let blocks: Vec<_> = pass
            .cells()
            .filter(is_blocked)
            .map(|other| entry.runbook.steps[other.step].id.value.as_str())
            .collect();
        let rerun = super::trail::command_line(&(self.run.rerun)(entry, pass, asked));
        Some((
            failure.seen(&self.run.secrets),
            failure.render(
                &entry.runbook,
                &self.run.secrets,
                &[("blocks", blocks.join(", ")), ("rerun", rerun)],
            ),
        ))
    }

    /// The failure above a blocked cell, where no selected cell shows it.
    fn hidden_cause(&self, step: usize) -> Option<String> {
        let runbook = &self.job.entry.runbook;
        let is_cause = |cell: &PlannedCell| {
            runbook.tree.descends(step, cell.step)
                && matches!(self.state_of(cell.step), Some(State::Failed | State::Blocked))
        };
        if self.job.selected.iter().any(is_cause) {
            return None;
        }
        let cause = self.job.plan().cells().find(is_cause)?.step;
        let (id, state) = (&runbook.steps[cause].id.value, self.state_of(cause)?);
        Some(format!("blocked by {id}, which is {state}:\n\n{}", self.describe(cause, step)?.1))
    }
}

/// A step that never ran has proven nothing.
fn own_state(outcome: Option<&Result<(), Arc<Failure>>>) -> State {
    match outcome {
        Some(Ok(())) => State::Passed,
        Some(Err(failure)) => failure.state(),
        None => State::Blocked,
    }
}
