use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::execute::{self};
use crate::scope::Scope;
use crate::{CancellationToken, Config, Data, Error, ErrorKind, Result, Telemetry, Unit};

/// What a runner gets beside its input. Calls through it stand under that runner in the trajectory.
///
/// A clone can move into a spawned task, and keeps that place.
pub struct Ctx<C = ()> {
    pub(crate) scope: Scope,
    pub(crate) config: Arc<C>,
}

impl<C> Ctx<C> {
    /// The unit's config.
    pub fn config(&self) -> &C {
        &self.config
    }

    /// Runs `unit`, or replays it.
    pub async fn call<I: Data, O: Data, Own: Config>(
        &self,
        unit: &Unit<I, O, Own>,
        input: I,
    ) -> Result<O, Error> {
        execute::call(&self.scope, unit, input).await
    }

    /// Like [`Ctx::call`], for a unit that is chosen at run time. The types are checked then too.
    pub async fn call_named<O: DeserializeOwned>(
        &self,
        name: &str,
        input: impl Serialize,
    ) -> Result<O, Error> {
        let called = async {
            let input = crate::json::json_of(&input, "input")?;
            let unit = self.scope.run.catalog.one(name)?;
            unit.0.call(&self.scope, input).await?.to().map_err(|why| {
                ErrorKind::Usage.because(format_args!("`{name}` gives another output: {why}"))
            })
        };
        called.await.map_err(|error| self.scope.blame(error))
    }

    /// Records one turn of a loop, and replays it in later runs without calling `turn`.
    ///
    /// `label` is a file name, used once in a call of the unit, such as `turn-2`. `input` must hold all
    /// that the result depends on: it is in the key, with the unit's config and source. A turn is
    /// recorded whether or not its unit is deterministic.
    pub async fn cached<T: Data>(
        &self,
        label: &str,
        input: impl Serialize,
        turn: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T, Error> {
        execute::turn(self, label, crate::json::json_of(&input, "input"), turn).await
    }

    /// Adds cost, tokens and latency to this call, and names its model.
    pub fn report(&self, telemetry: Telemetry) {
        self.scope.node.state().telemetry.add(telemetry);
    }

    /// Masks `secret` in all that the run shows or records from now on.
    pub fn secret(&self, secret: &str) {
        self.scope.run.secrets.add(secret);
    }

    /// Once it is cancelled, no unit starts and none is recorded. A long runner may watch it.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.scope.run.cancellation
    }
}

impl<C> Clone for Ctx<C> {
    fn clone(&self) -> Self {
        Self { scope: self.scope.clone(), config: self.config.clone() }
    }
}
