//! Takes the steps of one phase through the graph, each as soon as it is ready.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use runbook_core::diagnostic::with_causes;
use tokio::task::{Id, JoinError, JoinSet};

use super::{End, Ends, Read, Shared, Write};
use crate::Playbook;
use crate::book::StepCode;
use crate::evidence::{Event, Phase};
use crate::playbook::{Access, OnFailure};

pub(super) struct Schedule<'r> {
    run: &'r Arc<Shared>,
    phase: Phase,
    /// Those of the before-state too, once it is executing.
    pub(super) ends: Ends,
    /// Why no step may start any more.
    pub(super) aborted: Option<String>,
    /// The steps that run before the approval.
    early: BTreeSet<usize>,
    running: JoinSet<End>,
    tasks: HashMap<Id, (String, Option<usize>)>,
}

impl<'r> Schedule<'r> {
    fn new(run: &'r Arc<Shared>, phase: Phase, ends: Ends) -> Self {
        let playbook = &run.book.playbook;
        let early =
            (0..playbook.steps.len()).filter(|&step| !playbook.waits_for_approval(step)).collect();
        Self {
            run,
            phase,
            ends,
            aborted: None,
            early,
            running: JoinSet::new(),
            tasks: HashMap::new(),
        }
    }

    fn playbook(&self) -> &'r Playbook {
        &self.run.book.playbook
    }

    /// Reads the state: the contexts, and then the steps that wait for no approval.
    pub(super) async fn observe(run: &'r Arc<Shared>, phase: Phase) -> Self {
        let mut schedule = Self::new(run, phase, Ends::default());
        for (name, code) in &run.book.contexts {
            schedule.start(name, None, StepCode::Read(code.clone()));
        }
        schedule.walk(Vec::new()).await;
        let early =
            schedule.playbook().graph.order().iter().filter(|step| schedule.early.contains(step));
        schedule.walk(early.copied().collect()).await;
        schedule
    }

    /// Runs the other steps. Only [`Approved`](super::Approved) calls it.
    pub(super) async fn execute(run: &'r Arc<Shared>, before: Ends) -> Self {
        let mut schedule = Self::new(run, Phase::Execute, before);
        let playbook = schedule.playbook();
        let rest =
            playbook.graph.order().iter().filter(|&&step| {
                !schedule.early.contains(&step) && !playbook.steps[step].is_rollback
            });
        schedule.walk(rest.copied().collect()).await;
        schedule
    }

    /// `waiting` has parents first, so one pass settles all that can be.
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

    /// Whether the step has started, or never will.
    fn try_start(&mut self, place: usize) -> bool {
        let playbook = self.playbook();
        // What depends on a failed write waits for its rollback too.
        let is_over = |&parent: &usize| {
            let rollback = playbook
                .rollback_of(parent)
                .filter(|_| matches!(self.ends.steps.get(&parent), Some(End::Failed(_))));
            rollback.into_iter().chain([parent]).all(|step| self.ends.steps.contains_key(&step))
        };
        if self.aborted.is_none() && !playbook.graph.parents(place).iter().all(is_over) {
            return false;
        }
        let step_id = &playbook.steps[place].step_id;
        match self.aborted.clone().or_else(|| self.obstacle(place)) {
            Some(why) => self.settle(step_id, Some(place), End::Skipped(why)),
            None => self.start(step_id, Some(place), self.run.book.steps[step_id].clone()),
        }
        true
    }

    /// Why a write must not run although nothing has aborted.
    fn obstacle(&self, place: usize) -> Option<String> {
        let playbook = self.playbook();
        if playbook.steps[place].access == Access::Read {
            return None;
        }
        let undo_needs = playbook
            .rollback_of(place)
            .map_or(&[][..], |rollback| playbook.graph.parents(rollback));
        let mut unsuccessful =
            self.ends.steps.iter().filter(|(_, end)| !matches!(end, End::Succeeded(_)));
        unsuccessful.find_map(|(&other, end)| {
            let step = &playbook.steps[other];
            let was_skipped = matches!(end, End::Skipped(_)) || step.on_failure == OnFailure::Skip;
            if was_skipped && playbook.graph.descends(place, other) {
                Some(format!("it depends on `{}`, which did not succeed", step.step_id))
            } else {
                undo_needs.contains(&other).then(|| {
                    format!("its rollback needs `{}`, which did not succeed", step.step_id)
                })
            }
        })
    }

    fn start(&mut self, name: &str, place: Option<usize>, code: StepCode) {
        if let Err(error) =
            self.run.journal.write(Event::StepStarted { phase: self.phase, step: name.to_owned() })
        {
            self.aborted.get_or_insert(error.to_string());
            return self.settle(name, place, End::Skipped(error.to_string()));
        }
        let step = Read {
            run: self.run.clone(),
            phase: self.phase,
            name: name.to_owned(),
            place,
            seen: self.seen_by(place),
            refusal: OnceLock::new(),
        };
        let task = self.running.spawn(async move {
            let (result, step) = match code {
                StepCode::Read(code) => (code(&step).await, step),
                StepCode::Write(code) => {
                    let step = Write(step);
                    (code(&step).await, step.0)
                }
            };
            match (step.refusal.into_inner(), result) {
                (Some(why), _) => End::Failed(why),
                (None, Err(error)) => End::Failed(with_causes(&*error)),
                (None, Ok(output)) => End::Succeeded(output.into()),
            }
        });
        self.tasks.insert(task.id(), (name.to_owned(), place));
    }

    /// Only what must have ended, so that no run depends on which step was quicker.
    fn seen_by(&self, place: Option<usize>) -> Ends {
        let Some(place) = place else { return Ends::default() };
        let playbook = self.playbook();
        let undone = playbook
            .steps
            .iter()
            .position(|step| step.rollback_step.as_ref() == Some(&playbook.steps[place].step_id));
        let is_seen = |&other: &usize| {
            undone.into_iter().chain([place]).any(|own| playbook.graph.descends(own, other))
                || self.phase == Phase::Execute && self.early.contains(&other)
        };
        let steps = self.ends.steps.iter().filter(|(other, _)| is_seen(other));
        Ends {
            contexts: self.ends.contexts.clone(),
            steps: steps.map(|(&other, end)| (other, end.clone())).collect(),
        }
    }

    fn finish(&mut self, joined: Result<(Id, End), JoinError>) {
        let (task, end) =
            joined.unwrap_or_else(|error| (error.id(), End::Failed(error.to_string())));
        let Some((name, place)) = self.tasks.remove(&task) else { return };
        let has_failed = matches!(end, End::Failed(_));
        self.settle(&name, place, end);
        let playbook = self.playbook();
        let step = place.map(|place| &playbook.steps[place]);
        // Nothing may be written without its context, or on top of a change that could not be undone.
        if has_failed
            && step.is_none_or(|step| step.on_failure == OnFailure::Abort || step.is_rollback)
        {
            self.aborted.get_or_insert(format!("`{name}` failed"));
        }
        if let Some(rollback) =
            place.filter(|_| has_failed).and_then(|place| playbook.rollback_of(place))
        {
            let step_id = &playbook.steps[rollback].step_id;
            self.start(step_id, Some(rollback), self.run.book.steps[step_id].clone());
        }
    }

    fn settle(&mut self, name: &str, place: Option<usize>, end: End) {
        let event = Event::StepEnded {
            phase: self.phase,
            step: name.to_owned(),
            ending: self.run.ending(&end),
        };
        if let Err(error) = self.run.journal.write(event) {
            self.aborted.get_or_insert(error.to_string());
        }
        match place {
            Some(place) => self.ends.steps.insert(place, end),
            None => self.ends.contexts.insert(name.to_owned(), end),
        };
    }

    /// Why the run has failed, if it has.
    pub(super) fn failure(&self) -> Option<String> {
        let unmet =
            self.ends.steps.iter().map(|(&place, end)| (&self.playbook().steps[place], end));
        let mut unmet =
            unmet.filter(|(step, end)| step.required && !matches!(end, End::Succeeded(_)));
        self.aborted.clone().or_else(|| {
            unmet
                .next()
                .map(|(step, _)| format!("`{}` is required, and did not succeed", step.step_id))
        })
    }

    /// Whether every write that ran has failed and been undone. The readings need not cover them all.
    pub(super) fn has_rolled_back(&self) -> bool {
        let playbook = self.playbook();
        let is_undone = |place| {
            playbook
                .rollback_of(place)
                .is_some_and(|own| matches!(self.ends.steps.get(&own), Some(End::Succeeded(_))))
        };
        let ran = self
            .ends
            .steps
            .iter()
            .filter(|(_, end)| !matches!(end, End::Skipped(_)))
            .map(|(&place, _)| place);
        let writes: Vec<usize> = ran
            .filter(|&place| {
                playbook.steps[place].access == Access::Write && !playbook.steps[place].is_rollback
            })
            .collect();
        !writes.is_empty() && writes.into_iter().all(is_undone)
    }
}
