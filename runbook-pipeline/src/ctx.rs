//! A runner's handle on its run. `execute` adds the methods that call a unit or a turn.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::scope::CallScope;
use crate::trajectory::SecretMark;
use crate::{CancellationToken, Error, ErrorKind, Result, Telemetry};

/// What a runner gets beside its input. Calls through it stand under that runner in the trajectory.
///
/// A clone can move into a spawned task, and keeps that place.
pub struct Ctx<C = ()> {
    pub(crate) scope: CallScope,
    pub(crate) config: Arc<C>,
}

impl<C> Ctx<C> {
    /// The unit's config.
    pub fn config(&self) -> &C {
        &self.config
    }

    /// Like [`Ctx::call`], for a unit that is chosen at run time. The types are checked then too.
    pub async fn call_named<O: DeserializeOwned>(
        &self,
        name: &str,
        input: impl Serialize,
    ) -> Result<O, Error> {
        let called = async {
            let input = crate::json::json_of(&input, "input")?;
            let output = self.scope.run.by_name.call(&self.scope, name, input).await?;
            output.to().map_err(|why| {
                ErrorKind::Usage.because(format_args!("`{name}` gives another output: {why}"))
            })
        };
        called.await.map_err(|error| self.scope.locate_error(error))
    }

    /// Adds cost, tokens and latency to this call, and names its model.
    pub fn report(&self, telemetry: Telemetry) {
        self.scope.node.state().telemetry.add(telemetry);
    }

    /// Masks `secret` in all that the run shows or records from now on, also when this call is replayed.
    pub fn secret(&self, secret: &str) {
        self.scope.secrets().add(secret);
        if !secret.trim().is_empty() {
            self.scope.node.state().declared.insert(SecretMark::of(secret.trim()));
        }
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
