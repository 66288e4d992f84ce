//! What a recording rests on beside its key. It is compared before each replay.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Digest, canonical, map_text};
use serde::{Deserialize, Serialize};

use super::mode::Cache;
use super::variables::{digest_of_variable, may_decide_output};
use crate::Status;
use crate::identity::UnitInfo;
use crate::json::in_any_order;
use crate::site::digest_of_file;
use crate::trajectory::CallNode;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Grounds {
    /// The files that its input, its config or a captured text names, if its code reads files.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: BTreeMap<String, Digest>,
    /// The environment variables that its code names, each with its value if it had one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<String, Option<Digest>>,
    /// For a turn that reads more than its input: each earlier call of its unit, and what that gave.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    earlier: BTreeSet<(Digest, Digest)>,
}

impl Grounds {
    /// `caller` is given for a turn that reads more than its input.
    pub(super) fn now(
        unit: &UnitInfo,
        input: &Json,
        caller: Option<&CallNode>,
        secrets: &Secrets,
    ) -> Self {
        let mut grounds = Self::default();
        if unit.site.is_some_and(|site| site.paths.is_some()) {
            let texts = RefCell::new(unit.captured_texts.clone());
            let caller_input = caller.and_then(|caller| caller.state().input.clone());
            for json in unit.config.iter().chain(&caller_input).chain([input]) {
                map_text(json.node(), &|text| {
                    texts.borrow_mut().push(text.to_owned());
                    text.to_owned()
                });
            }
            for text in texts.into_inner() {
                if let Some(digest) = digest_of_file(Path::new(&text))
                    && secrets.mask(&text) == text
                {
                    grounds.files.insert(text, digest);
                }
            }
        }
        for &name in unit.site.iter().flat_map(|site| site.variables) {
            if may_decide_output(name, secrets) && !unit.irrelevant.iter().any(|it| it == name) {
                grounds.variables.insert(name.to_owned(), digest_of_variable(name));
            }
        }
        for call in caller.iter().flat_map(|caller| caller.children()) {
            // A call that always runs, such as a clock, would keep the turn from ever replaying.
            let is_volatile = call.has_volatile_call();
            let state = call.state();
            if let (Status::Passed, Some(input), Some(output)) =
                (state.status, &state.input, &state.output)
                && !(is_volatile || state.is_volatile)
            {
                let asked = Digest::of([&call.name, &canonical(input.node())]);
                grounds.earlier.insert((asked, Digest::of([in_any_order(output.node())])));
            }
        }
        grounds
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Why a recording with these grounds is stale. A file that is absent, as in CI, shows no change.
    pub(super) fn why_stale(&self, now: &Self, cache: &Cache) -> Option<String> {
        for (path, digest) in &self.files {
            if digest_of_file(Path::new(path)).is_some_and(|current| current != *digest) {
                return Some(format!("{path} has changed since this call was recorded"));
            }
        }
        for (name, recorded) in &self.variables {
            let current = digest_of_variable(name);
            // CI replays what was recorded without the settings of the machine that recorded it.
            if current != *recorded && (current.is_some() || *cache != Cache::Replay) {
                return Some(format!(
                    "the variable {name} has changed since this call was recorded"
                ));
            }
        }
        // Calls that run beside a turn end in any order, so only those that both runs have count.
        let asked = BTreeSet::from_iter(now.earlier.iter().map(|(asked, _)| asked));
        let has_changed =
            self.earlier.iter().any(|call| asked.contains(&call.0) && !now.earlier.contains(call));
        has_changed.then(|| "a call before this turn gives a different output now".to_owned())
    }
}
