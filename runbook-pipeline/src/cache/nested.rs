//! The calls inside a recorded one, as its file lists them.

use runbook_core::stored::Digest;
use serde::{Deserialize, Serialize};

use crate::identity::Identity;
use crate::trajectory::{RecordingRef, Sample};
use crate::{Part, Telemetry};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NestedCall {
    pub(super) name: String,
    pub(super) part: Part,
    pub(super) made_by: Identity,
    /// Whether the catalog had this very unit, and so can tell when it changes.
    pub(super) known: bool,
    /// The key and the outcome of its own recording, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) recording: Option<(Digest, Digest)>,
    /// For a turn, its number among the equal ones of its run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sample: Option<Sample>,
    /// The file that lets an llm unit run under `replay`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) permit: Option<String>,
    pub(super) telemetry: Telemetry,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<NestedCall>,
}

impl NestedCall {
    pub(super) fn recording(&self) -> Option<RecordingRef> {
        self.recording.map(|(key, outcome)| RecordingRef { key, outcome })
    }

    /// The digest of what its caller may depend on. The order of its calls does not count.
    pub(super) fn outcome(&self) -> Digest {
        let this_call =
            serde_json::to_string(&(&self.made_by, self.known, self.recording)).unwrap_or_default();
        let mut calls: Vec<_> = self.calls.iter().map(|call| call.outcome().to_string()).collect();
        calls.sort();
        Digest::of([this_call].into_iter().chain(calls))
    }
}
