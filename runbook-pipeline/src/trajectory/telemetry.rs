//! The cost, tokens and latency of calls.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What one call took, for [`Ctx::report`](crate::Ctx::report).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
#[must_use]
pub struct Telemetry {
    /// In a currency of your choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The time on the clock, unless it was reported.
    #[serde(rename = "latencyMs", with = "milliseconds", skip_serializing_if = "Option::is_none")]
    pub latency: Option<Duration>,
    /// What the model read and wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The model's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// What tells this build of the model from others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_hash: Option<String>,
}

/// What a model read and wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Of the prompt.
    pub input: u64,
    /// Of the answer.
    pub output: u64,
}

/// The telemetry of a tree of calls.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// What the calls cost when they were made, in this run or for a recording.
    pub cost: f64,
    /// The part of that which this run paid.
    pub spent: f64,
    /// Of all calls, replayed or not.
    pub tokens: Tokens,
    /// A call's own latency, or the sum of its calls' if that is more.
    pub latency: Duration,
    /// Each model that was named.
    pub models: BTreeSet<String>,
    /// The number of units and turns.
    pub calls: usize,
    /// How many of them were replayed.
    pub cache_hits: usize,
}

impl Telemetry {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the cost.
    pub fn cost(self, cost: f64) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// Sets the latency.
    pub fn latency(self, latency: Duration) -> Self {
        Self { latency: Some(latency), ..self }
    }

    /// Sets the tokens of the prompt and of the answer.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self { tokens: Some(Tokens { input, output }), ..self }
    }

    /// Names the model.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Names the build of the model.
    pub fn model_hash(self, hash: impl Into<String>) -> Self {
        Self { model_hash: Some(hash.into()), ..self }
    }

    pub(crate) fn add(&mut self, more: Self) {
        fn sum<T>(so_far: Option<T>, more: Option<T>, plus: fn(T, T) -> T) -> Option<T> {
            match (so_far, more) {
                (Some(so_far), Some(more)) => Some(plus(so_far, more)),
                (so_far, more) => so_far.or(more),
            }
        }
        self.cost = sum(self.cost, more.cost, |a, b| a + b);
        self.latency = sum(self.latency, more.latency, Duration::saturating_add);
        self.tokens = sum(self.tokens, more.tokens, Tokens::plus);
        self.model = more.model.or(self.model.take());
        self.model_hash = more.model_hash.or(self.model_hash.take());
    }
}

impl Tokens {
    pub(crate) fn plus(self, more: Self) -> Self {
        Self {
            input: self.input.saturating_add(more.input),
            output: self.output.saturating_add(more.output),
        }
    }
}

mod milliseconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        time: &Option<Duration>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        time.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)).serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Duration>, D::Error> {
        Ok(Option::deserialize(from)?.map(Duration::from_millis))
    }
}
