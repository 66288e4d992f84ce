//! A call after its run has ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::telemetry::{Telemetry, Totals};
use crate::{Check, Kind};

/// One call of a run, with the calls that it made. All of its text is masked.
///
/// `Display` draws the tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Call {
    /// The name of the pipeline or the unit, or the label of the turn.
    pub name: String,
    /// Counts from 0, if its caller called the same unit more than once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    /// What was called.
    pub part: Part,
    /// How it ended.
    pub status: Status,
    /// Whether it was replayed. Its telemetry is then what was recorded.
    pub cache_hit: bool,
    /// What it reported of itself.
    pub telemetry: Telemetry,
    /// Its input as JSON, cut after 2,000 bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// Its output as JSON, cut after 2,000 bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The digest of an output that was cut, to compare it with another run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_digest: Option<String>,
    /// The file that it has read or written, within the folder of the recordings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<String>,
    /// What its checks found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Its own error, or why it will not be replayed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// The calls that it made, in the order in which they started.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
}

/// What a [`Call`] has called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// A pipeline's own closure.
    Pipeline,
    /// [`Ctx::cached`](crate::Ctx::cached).
    Turn,
    /// A unit.
    #[serde(untagged)]
    Unit(Kind),
}

/// How a [`Call`] ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It gave an output, which passed its checks.
    Passed,
    /// It gave an error.
    Failed,
    /// The run was cancelled.
    Cancelled,
    /// Its future was dropped, or was still running when the run ended.
    Unfinished,
}

impl Call {
    /// `name`, or `name#number`.
    pub fn label(&self) -> String {
        self.number.map_or_else(|| self.name.clone(), |number| format!("{}#{number}", self.name))
    }

    /// This call and all below it, each before its own calls.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.calls.iter().flat_map(Self::all)).collect()
    }

    /// The telemetry of this call and all below it.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for call in self.all() {
            let Telemetry { cost, tokens, model, .. } = &call.telemetry;
            totals.cost += cost.unwrap_or_default();
            if !call.cache_hit {
                totals.spent += cost.unwrap_or_default();
            }
            totals.tokens = totals.tokens.plus(tokens.unwrap_or_default());
            if let Some(model) = model {
                totals.models.insert(model.clone());
            }
            totals.calls += usize::from(call.part != Part::Pipeline);
            totals.cache_hits += usize::from(call.cache_hit);
        }
        Totals { latency: self.latency(), ..totals }
    }

    /// A caller's own latency includes its calls, unless they were replayed. So take the larger.
    fn latency(&self) -> Duration {
        let below =
            self.calls.iter().map(Self::latency).fold(Duration::ZERO, Duration::saturating_add);
        below.max(self.telemetry.latency.unwrap_or_default())
    }
}
