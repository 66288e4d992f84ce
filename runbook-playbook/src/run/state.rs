//! What the steps of a run share, and what they have given so far.

use std::collections::BTreeMap;
use std::sync::Arc;

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::mask_json;
use serde_json::value::RawValue;

use super::Definition;
use crate::evidence::{Ending, Reading, State, StepState};
use crate::journal::Journal;

/// What all the steps of a run share.
pub(super) struct Run {
    pub(super) definition: Arc<Definition>,
    pub(super) id: String,
    pub(super) targets: Vec<String>,
    pub(super) journal: Journal,
    pub(super) secrets: Secrets,
}

/// How a step or a context builder ended, unmasked.
#[derive(Clone, PartialEq)]
pub(super) enum StepResult {
    Succeeded(Arc<Json>),
    Failed(String),
    Skipped(String),
}

/// What has ended so far.
#[derive(Clone, Default)]
pub(super) struct Results {
    pub(super) contexts: BTreeMap<String, StepResult>,
    /// By index in the playbook.
    pub(super) steps: BTreeMap<usize, StepResult>,
}

impl Run {
    /// `value` with its secrets masked. Credentials found in it are masked everywhere from now on.
    pub(super) fn shown(&self, value: &Json) -> Box<RawValue> {
        self.secrets.find_in_json(value.node());
        serde_json::value::to_raw_value(&mask_json(value.node(), &self.secrets)).unwrap_or_default()
    }

    pub(super) fn ending(&self, result: &StepResult) -> Ending {
        let (state, output, error) = match result {
            StepResult::Succeeded(output) => (StepState::Succeeded, Some(self.shown(output)), None),
            StepResult::Failed(why) => (StepState::Failed, None, Some(why)),
            StepResult::Skipped(why) => (StepState::Skipped, None, Some(why)),
        };
        Ending { state, output, error: error.map(|why| self.secrets.find_and_mask(why)) }
    }

    /// Each reading under its name: the contexts, and then the steps.
    fn readings<'e>(
        &'e self,
        results: &'e Results,
    ) -> impl Iterator<Item = (&'e String, &'e StepResult)> {
        let steps = results
            .steps
            .iter()
            .map(|(&index, result)| (&self.definition.playbook.steps[index].step_id, result));
        results.contexts.iter().chain(steps)
    }

    pub(super) fn state(&self, results: &Results) -> State {
        State(
            self.readings(results)
                .map(|(name, result)| Reading { name: name.clone(), ending: self.ending(result) })
                .collect(),
        )
    }

    /// The readings that are not the same in both, each with its error if it has one now. A secret that
    /// has changed counts.
    pub(super) fn differences(&self, before: &Results, now: &Results) -> Vec<String> {
        let mut now = self.readings(now);
        let mut differences = Vec::new();
        for (name, before) in self.readings(before) {
            match now.next().filter(|(name_now, _)| *name_now == name) {
                Some((_, now)) if now == before => {}
                Some((_, StepResult::Failed(why))) => {
                    differences.push(format!("{name}, which failed: {why}"))
                }
                _ => differences.push(name.clone()),
            }
        }
        differences
    }

    /// Whether the state is as before. A failed reading never shows that, even if it failed before too.
    pub(super) fn is_restored(&self, before: &Results, after: &Results) -> bool {
        self.readings(after).all(|(_, result)| matches!(result, StepResult::Succeeded(_)))
            && self.differences(before, after).is_empty()
    }
}
