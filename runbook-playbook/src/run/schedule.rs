//! Takes the steps of one phase through the graph, each as soon as it is ready.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use runbook_core::diagnostic::with_causes;
use runbook_core::lock;
use tokio::task::{Id, JoinError, JoinSet};

use super::state::{Results, Run, StepResult};
use super::{Handlers, Read, StepCode, Write};
use crate::Playbook;
use crate::evidence::Phase;
use crate::journal::Event;
use crate::playbook::{Access, OnFailure};

pub(super) struct Schedule<'r> {
    run: &'r Arc<Run>,
    handlers: &'r Handlers,
    phase: Phase,
    /// During the execution, these include the results of the before-state.
    pub(super) results: Results,
    /// Why no step may start any more.
    pub(super) aborted: Option<String>,
    /// The writes that have run, in the order in which they ended.
    written: Vec<usize>,
    /// Whether a step with `on_failure: rollback` has failed.
    undoes_all: bool,
    /// The steps that run before the approval.
    before_approval: BTreeSet<usize>,
    running: JoinSet<StepResult>,
    /// The name of each running task, and its index if it is a step.
    tasks: HashMap<Id, (String, Option<usize>)>,
}

impl<'r> Schedule<'r> {
    fn new(run: &'r Arc<Run>, handlers: &'r Handlers, phase: Phase, results: Results) -> Self {
        let playbook = &run.definition.playbook;
        let before_approval =
            (0..playbook.steps.len()).filter(|&step| !playbook.waits_for_approval(step)).collect();
        Self {
            run,
            handlers,
            phase,
            results,
            aborted: None,
            written: Vec::new(),
            undoes_all: false,
            before_approval,
            running: JoinSet::new(),
            tasks: HashMap::new(),
        }
    }

    fn playbook(&self) -> &'r Playbook {
        &self.run.definition.playbook
    }

    /// Reads the state: the contexts, and then the steps that wait for no approval.
    pub(super) async fn observe(run: &'r Arc<Run>, handlers: &'r Handlers, phase: Phase) -> Self {
        let mut schedule = Self::new(run, handlers, phase, Results::default());
        for (name, code) in &handlers.contexts {
            schedule.start(name, None, StepCode::Read(code.clone()));
        }
        schedule.walk(Vec::new()).await;
        let before_approval = schedule
            .playbook()
            .graph
            .order()
            .iter()
            .filter(|step| schedule.before_approval.contains(step));
        schedule.walk(before_approval.copied().collect()).await;
        schedule
    }

    /// Runs the other steps. Only [`Approved`](super::Approved) calls it.
    pub(super) async fn execute(
        run: &'r Arc<Run>,
        handlers: &'r Handlers,
        before: Results,
    ) -> Self {
        let mut schedule = Self::new(run, handlers, Phase::Execute, before);
        let playbook = schedule.playbook();
        let rest = playbook.graph.order().iter().filter(|&&step| {
            !schedule.before_approval.contains(&step) && !playbook.steps[step].is_rollback
        });
        schedule.walk(rest.copied().collect()).await;
        // A runbook that did not wait for every write has not seen their whole effect.
        for &step in run.definition.runbooks.keys() {
            let has_missed = |&write: &usize| !playbook.graph.descends(step, write);
            if schedule.aborted.is_none() && schedule.written.iter().any(has_missed) {
                schedule.walk(vec![step]).await;
            }
        }
        if schedule.undoes_all {
            schedule.undo().await;
        }
        schedule
    }

    /// Runs the rollbacks of an earlier run's `writes`, with that run's `results`.
    pub(super) async fn roll_back(
        run: &'r Arc<Run>,
        handlers: &'r Handlers,
        results: Results,
        writes: Vec<usize>,
    ) -> Self {
        let mut schedule =
            Self { written: writes, ..Self::new(run, handlers, Phase::Execute, results) };
        schedule.undo().await;
        schedule
    }

    /// Undoes the writes one by one, the last first. It stops at one that it cannot undo, which may
    /// rest on those before it.
    async fn undo(&mut self) {
        let playbook = self.playbook();
        for write in self.written.clone().into_iter().rev() {
            let Some(rollback) = playbook.rollback_of(write) else { return };
            if !self.results.steps.contains_key(&rollback) {
                let step_id = &playbook.steps[rollback].step_id;
                self.start(step_id, Some(rollback), self.handlers.steps[step_id].clone());
                self.walk(Vec::new()).await;
            }
            if !self.is_undone(write) {
                return;
            }
        }
    }

    fn is_undone(&self, write: usize) -> bool {
        let rollback = self.playbook().rollback_of(write);
        matches!(
            rollback.and_then(|it| self.results.steps.get(&it)),
            Some(StepResult::Succeeded(_))
        )
    }

    /// Runs until no task is left. `waiting` lists parents first, so one sweep finds all that are ready.
    async fn walk(&mut self, mut waiting: Vec<usize>) {
        loop {
            waiting.retain(|&step| !self.try_start(step));
            let Some(first) = self.running.join_next_with_id().await else { return };
            self.finish(first);
            // A failure that has happened already must be known before another step starts.
            while let Some(next) = self.running.try_join_next_with_id() {
                self.finish(next);
            }
        }
    }

    /// Starts or skips the step. False if it must wait.
    fn try_start(&mut self, index: usize) -> bool {
        let playbook = self.playbook();
        if self.phase == Phase::Execute && self.run.is_interrupted() {
            self.aborted.get_or_insert("it was interrupted".into());
        }
        // What depends on a failed write waits for its rollback too.
        let is_over = |&parent: &usize| match self.results.steps.get(&parent) {
            Some(StepResult::Failed(_)) => playbook
                .rollback_of(parent)
                .is_none_or(|rollback| self.results.steps.contains_key(&rollback)),
            Some(_) => true,
            None => false,
        };
        if self.aborted.is_none() && !playbook.graph.parents(index).iter().all(is_over) {
            return false;
        }
        let step_id = &playbook.steps[index].step_id;
        match self.aborted.clone().or_else(|| self.obstacle(index)) {
            Some(why) => self.settle(step_id, Some(index), StepResult::Skipped(why)),
            None => self.start(step_id, Some(index), self.handlers.steps[step_id].clone()),
        }
        true
    }

    /// Why a write must not run although nothing has aborted.
    fn obstacle(&self, index: usize) -> Option<String> {
        let playbook = self.playbook();
        if playbook.steps[index].access == Access::Read {
            return None;
        }
        let undo_needs = playbook
            .rollback_of(index)
            .map_or(&[][..], |rollback| playbook.graph.parents(rollback));
        for (&other, result) in &self.results.steps {
            if matches!(result, StepResult::Succeeded(_)) {
                continue;
            }
            let step = &playbook.steps[other];
            let was_skipped =
                matches!(result, StepResult::Skipped(_)) || step.on_failure == OnFailure::Skip;
            if was_skipped && playbook.graph.descends(index, other) {
                return Some(format!("it depends on `{}`, which did not succeed", step.step_id));
            }
            if undo_needs.contains(&other) {
                return Some(format!(
                    "its rollback needs `{}`, which did not succeed",
                    step.step_id
                ));
            }
        }
        None
    }

    fn start(&mut self, name: &str, index: Option<usize>, code: StepCode) {
        if let Err(error) =
            self.run.journal.write(Event::StepStarted { phase: self.phase, step: name.to_owned() })
        {
            self.aborted.get_or_insert(error.to_string());
            return self.settle(name, index, StepResult::Skipped(error.to_string()));
        }
        let step = Read {
            run: self.run.clone(),
            phase: self.phase,
            name: name.to_owned(),
            index,
            seen: self.seen_by(index),
            refusal: OnceLock::new(),
            outputs: Default::default(),
        };
        let task = self.running.spawn(async move {
            let (result, step) = match code {
                StepCode::Read(code) => (code(&step).await, step),
                StepCode::Write(code) => {
                    let step = Write(step);
                    (code(&step).await, step.0)
                }
            };
            match (step.refusal.get().cloned(), result) {
                (Some(why), _) => StepResult::Failed(why),
                (None, Err(error)) => StepResult::Failed(with_causes(&*error)),
                (None, Ok(output)) => StepResult::Succeeded(output.into()),
            }
        });
        self.tasks.insert(task.id(), (name.to_owned(), index));
    }

    /// The results that a step may read: only those sure to exist, so that timing never matters.
    fn seen_by(&self, index: Option<usize>) -> Results {
        let Some(index) = index else { return Results::default() };
        let playbook = self.playbook();
        let undone = playbook
            .steps
            .iter()
            .position(|step| step.rollback_step.as_ref() == Some(&playbook.steps[index].step_id));
        let is_seen = |&other: &usize| {
            playbook.graph.descends(index, other)
                || undone.is_some_and(|undone| playbook.graph.descends(undone, other))
                || self.phase == Phase::Execute && self.before_approval.contains(&other)
        };
        let steps = self.results.steps.iter().filter(|(other, _)| is_seen(other));
        Results {
            contexts: self.results.contexts.clone(),
            unterminated: Default::default(),
            steps: steps.map(|(&other, result)| (other, result.clone())).collect(),
        }
    }

    fn finish(&mut self, joined: Result<(Id, StepResult), JoinError>) {
        let (task, result) =
            joined.unwrap_or_else(|error| (error.id(), StepResult::Failed(error.to_string())));
        let Some((name, index)) = self.tasks.remove(&task) else { return };
        let has_failed = matches!(result, StepResult::Failed(_));
        self.settle(&name, index, result);
        let playbook = self.playbook();
        let step = index.map(|index| &playbook.steps[index]);
        // Nothing may be written without its context, or on top of a change that could not be undone.
        let aborts = step
            .is_none_or(|step| matches!(step.on_failure, OnFailure::Abort | OnFailure::Rollback));
        // A rollback starts from a state that may well be broken, and takes every reading of it.
        if has_failed && aborts && (self.phase == Phase::Execute || !self.run.is_rollback) {
            self.aborted.get_or_insert(format!("`{name}` failed"));
        }
        self.undoes_all |=
            has_failed && step.is_some_and(|step| step.on_failure == OnFailure::Rollback);
        self.written.extend(index.filter(|&index| playbook.steps[index].makes_a_change()));
        let undone =
            playbook.steps.iter().find(|write| write.rollback_step.as_ref() == Some(&name));
        if let Some(write) = undone.filter(|_| !has_failed && index.is_some())
            && let Err(error) =
                self.run.journal.write(Event::Undone { step: write.step_id.clone(), by: name })
        {
            self.aborted.get_or_insert(error.to_string());
        }
        if has_failed && let Some(rollback) = index.and_then(|index| playbook.rollback_of(index)) {
            let step_id = &playbook.steps[rollback].step_id;
            self.start(step_id, Some(rollback), self.handlers.steps[step_id].clone());
        }
    }

    fn settle(&mut self, name: &str, index: Option<usize>, result: StepResult) {
        let event = Event::StepEnded {
            phase: self.phase,
            step: name.to_owned(),
            ending: self.run.ending(&result),
        };
        if let Err(error) = self.run.journal.write(event) {
            self.aborted.get_or_insert(error.to_string());
        }
        let unterminated = lock(&self.run.unterminated).remove(name).unwrap_or_default();
        self.results.unterminated.insert(name.to_owned(), unterminated);
        match index {
            Some(index) => self.results.steps.insert(index, result),
            None => self.results.contexts.insert(name.to_owned(), result),
        };
    }

    /// Why the run has failed, if it has.
    pub(super) fn failure(&self) -> Option<String> {
        if self.aborted.is_some() {
            return self.aborted.clone();
        }
        for (&index, result) in &self.results.steps {
            let step = &self.playbook().steps[index];
            if step.required && !matches!(result, StepResult::Succeeded(_)) {
                return Some(format!("`{}` is required, and did not succeed", step.step_id));
            }
        }
        None
    }

    /// Whether some write ran, and each that did was undone. Equal readings alone would not show
    /// that, since they may not cover all that was written.
    pub(super) fn has_rolled_back(&self) -> bool {
        !self.written.is_empty() && self.written.iter().all(|&write| self.is_undone(write))
    }
}
