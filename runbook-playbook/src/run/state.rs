//! What the steps of a run share, and what they have given so far.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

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
    /// Whether it rolls back an earlier run.
    pub(super) is_rollback: bool,
    pub(super) interrupted: AtomicBool,
    /// As in [`Results`], for the steps that are running.
    pub(super) unterminated: Mutex<BTreeMap<String, usize>>,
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
    /// For each name, how many outputs of its programs had no last line break. A result leaves that
    /// break out, so it alone would not show that a restored file has lost it.
    pub(super) unterminated: BTreeMap<String, usize>,
}

impl Results {
    fn unterminated(&self, name: &str) -> usize {
        self.unterminated.get(name).copied().unwrap_or_default()
    }
}

impl Run {
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// `value` with its secrets masked. Credentials found in it are masked everywhere from now on.
    pub(super) fn shown(&self, value: &Json) -> Box<RawValue> {
        super::masking::find_in_json(value, &self.secrets);
        serde_json::value::to_raw_value(&mask_json(value.node(), &self.secrets)).unwrap_or_default()
    }

    pub(super) fn ending(&self, result: &StepResult) -> Ending {
        let (state, output, error) = match result {
            StepResult::Succeeded(output) => (StepState::Succeeded, Some(self.shown(output)), None),
            StepResult::Failed(why) => (StepState::Failed, None, Some(why)),
            StepResult::Skipped(why) => (StepState::Skipped, None, Some(why)),
        };
        let masked = match (result, &output) {
            (StepResult::Succeeded(real), Some(shown)) => {
                !Json::parse(shown.get()).is_ok_and(|shown| shown == **real)
            }
            _ => false,
        };
        let error = error.map(|why| self.secrets.find_and_mask(why));
        Ending { state, output, error, masked, effect_unknown: false }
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
                .map(|(name, result)| Reading {
                    name: name.clone(),
                    ending: self.ending(result),
                    unterminated: results.unterminated(name),
                })
                .collect(),
        )
    }

    /// The readings that are not the same in both, each with its error if it has one now. A secret that
    /// has changed counts.
    pub(super) fn differences(&self, before: &Results, now: &Results) -> Vec<String> {
        let ends_alike = |name: &str| before.unterminated(name) == now.unterminated(name);
        let mut now = self.readings(now);
        let mut differences = Vec::new();
        for (name, before) in self.readings(before) {
            match now.next().filter(|(name_now, _)| *name_now == name) {
                Some((_, now)) if now == before && ends_alike(name) => {}
                Some((_, now)) if now == before => {
                    differences.push(format!("{name}, in a last line break"))
                }
                Some((_, StepResult::Failed(why))) => {
                    differences.push(format!("{name}, which failed: {why}"))
                }
                _ => differences.push(name.clone()),
            }
        }
        differences
    }

    /// Why the state is not as before. A failed reading never shows that it is, even if it failed before too.
    pub(super) fn why_not_restored(&self, before: &Results, after: &Results) -> Option<String> {
        let blind = self.readings(before).chain(self.readings(after));
        for (name, result) in blind {
            if let StepResult::Failed(why) | StepResult::Skipped(why) = result {
                return Some(format!("`{name}` cannot be compared: {why}"));
            }
        }
        let differences = self.differences(before, after).join(", ");
        (!differences.is_empty()).then(|| format!("the state is not as before ({differences})"))
    }
}
