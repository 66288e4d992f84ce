//! What it takes to undo an earlier run, from its journal.

use runbook_core::json::Json;
use runbook_core::secrets::MASK;

use super::state::{Results, StepResult};
use super::{Definition, earlier};
use crate::evidence::{Ending, Outcome, State, StepState};
use crate::{Error, Evidence, Playbook};

pub(super) struct Rollback {
    /// The run to undo.
    pub(super) of: Evidence,
    /// Its before-state, as it was shown.
    pub(super) state: State,
    /// The same as results, to compare the after-state with.
    pub(super) before: Results,
    /// Those, and the outputs of the steps that came after its approval.
    pub(super) results: Results,
    /// The write steps to undo, in the order in which they wrote.
    pub(super) writes: Vec<usize>,
    /// The steps that wrote, and have no rollback.
    pub(super) staying: Vec<String>,
}

impl Rollback {
    pub(super) fn of(definition: &Definition, run: &Evidence) -> Result<Self, Error> {
        let (playbook, header) = (&definition.playbook, &run.header);
        let refuse = |why: &str| {
            Err(Error::Refused(format!("the run {} is not rolled back: {why}", header.run)))
        };
        let remaining = run.remaining_writes();
        let here = std::env::current_dir()?.display().to_string();
        if header.playbook_id != playbook.playbook_id {
            return refuse(&format!("it is a run of another playbook, {}", header.playbook_id));
        } else if let Some(original) = &header.undoes {
            return refuse(&format!("it is a rollback itself; name the run {original}"));
        } else if run.outcome == Outcome::Succeeded {
            return refuse("it succeeded");
        } else if remaining.is_empty() {
            return refuse("none of its writes remains");
        } else if let Some(other) = earlier::rollback_of(&definition.agent.registry(), run)? {
            return refuse(&format!("the run {other} has done that already"));
        } else if header.targets.iter().any(|target| target.contains(MASK)) {
            return refuse("a target holds a secret, which the journal does not keep");
        } else if let Some(folder) = header.folder.as_ref().filter(|folder| **folder != here) {
            return refuse(&format!(
                "a relative path would mean another file here; run this in {folder}"
            ));
        }

        let (mut writes, mut staying) = (Vec::new(), Vec::new());
        for call in remaining {
            let index = playbook.step_index(&call.step);
            if let Some(index) = index.filter(|&index| playbook.rollback_of(index).is_some()) {
                writes.retain(|earlier| *earlier != index);
                writes.push(index);
            } else if index.is_none_or(|index| !playbook.steps[index].is_rollback)
                && !staying.contains(&call.step)
            {
                staying.push(call.step.clone());
            }
        }
        let Some(state) = run.before_state.clone().filter(|_| !writes.is_empty()) else {
            return refuse("no write that remains has a `rollback_step`");
        };
        let mut before = Results::default();
        for reading in &state.0 {
            insert(&mut before, playbook, &reading.name, &reading.ending);
            before.unterminated.insert(reading.name.clone(), reading.unterminated);
        }
        let mut results = before.clone();
        for step in &run.steps {
            let is_wanted = |index: usize| {
                playbook.waits_for_approval(index) && !playbook.steps[index].is_rollback
            };
            if let Some(ending) = &step.ending
                && playbook.step_index(&step.step_id).is_some_and(is_wanted)
            {
                insert(&mut results, playbook, &step.step_id, ending);
            }
        }
        Ok(Self { of: run.clone(), state, before, results, writes, staying })
    }

    /// Whether the run has gone on, or another has undone it, since the approver was asked.
    pub(super) fn is_outdated(&self, definition: &Definition) -> Result<bool, Error> {
        let now = Evidence::read(&self.of.journal)?;
        Ok(now.outcome != self.of.outcome
            || now.calls.len() != self.of.calls.len()
            || earlier::rollback_of(&definition.agent.registry(), &now)?.is_some())
    }
}

fn insert(results: &mut Results, playbook: &Playbook, name: &str, ending: &Ending) {
    let output = Json::parse(ending.output.as_ref().map_or("null", |json| json.get()));
    let result = match output {
        // A rollback would write the mask in the secret's place.
        _ if ending.masked => {
            StepResult::Failed("it held a secret, which the journal does not keep".into())
        }
        Ok(output) if ending.state == StepState::Succeeded => StepResult::Succeeded(output.into()),
        _ => StepResult::Failed(ending.error.clone().unwrap_or_default()),
    };
    match playbook.step_index(name) {
        Some(index) => results.steps.insert(index, result),
        None => results.contexts.insert(name.to_owned(), result),
    };
}
