//! One run: the plan, the approval and the execution.

mod plan;
mod schedule;
mod step;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use plan::{Approved, Plan};
use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use serde_json::value::RawValue;
pub use step::{Read, Write};

use crate::book::Parts;
use crate::evidence::{Ending, Journal, Reading, State, StepState};

/// What all the steps of a run share.
struct Shared {
    book: Arc<Parts>,
    id: String,
    targets: Vec<String>,
    journal: Journal,
    secrets: Secrets,
}

/// How a step or a context builder ended, unmasked.
#[derive(Clone, PartialEq)]
enum End {
    Succeeded(Arc<Json>),
    Failed(String),
    Skipped(String),
}

/// What has ended so far.
#[derive(Clone, Default)]
struct Ends {
    contexts: BTreeMap<String, End>,
    /// By their places.
    steps: BTreeMap<usize, End>,
}

impl Shared {
    /// `value` as the evidence may hold it. Its own credentials are hidden from now on.
    fn shown(&self, value: &Json) -> Box<RawValue> {
        self.secrets.hide_in("", value.node());
        serde_json::value::to_raw_value(&self.secrets.mask_json(value.node())).unwrap_or_default()
    }

    fn ending(&self, end: &End) -> Ending {
        let (state, output, error) = match end {
            End::Succeeded(output) => (StepState::Succeeded, Some(self.shown(output)), None),
            End::Failed(why) => (StepState::Failed, None, Some(why)),
            End::Skipped(why) => (StepState::Skipped, None, Some(why)),
        };
        Ending { state, output, error: error.map(|why| self.secrets.scrub(why)) }
    }

    /// Each reading under its name: the contexts, and then the steps.
    fn readings<'e>(&'e self, ends: &'e Ends) -> impl Iterator<Item = (&'e String, &'e End)> {
        let steps =
            ends.steps.iter().map(|(&place, end)| (&self.book.playbook.steps[place].step_id, end));
        ends.contexts.iter().chain(steps)
    }

    fn state(&self, ends: &Ends) -> State {
        State(
            self.readings(ends)
                .map(|(name, end)| Reading { name: name.clone(), ending: self.ending(end) })
                .collect(),
        )
    }

    /// The readings that are not the same in both, each with its error if it has one now. A secret that
    /// has changed counts.
    fn differences(&self, before: &Ends, now: &Ends) -> Vec<String> {
        let mut now = self.readings(now);
        let difference =
            |(name, before): (&String, &End)| match now.next().filter(|own| own.0 == name) {
                Some((_, now)) if now == before => None,
                Some((_, End::Failed(why))) => Some(format!("{name}, which failed: {why}")),
                _ => Some(name.clone()),
            };
        self.readings(before).filter_map(difference).collect()
    }

    /// Two readings that failed alike say nothing of the state.
    fn is_restored(&self, before: &Ends, after: &Ends) -> bool {
        self.readings(after).all(|(_, end)| matches!(end, End::Succeeded(_)))
            && self.differences(before, after).is_empty()
    }
}
