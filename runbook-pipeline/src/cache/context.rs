//! What the cache needs from the run that it serves.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::secrets::{Credential, Secrets};

use super::store::RecordingStore;
use crate::Check;
use crate::identity::Identity;

pub(crate) struct CacheContext {
    pub(crate) store: RecordingStore,
    pub(crate) units: Arc<dyn CurrentUnits>,
    pub(crate) secrets: Arc<Secrets>,
    /// The secrets among the environment variables.
    pub(crate) environment: Vec<Credential>,
}

/// The units of today's program, to compare recordings with.
pub(crate) trait CurrentUnits: Send + Sync {
    /// Whether exactly this unit can be built, with this config, version and sources.
    fn has(&self, identity: &Identity) -> bool;

    /// Whether some `unit!` has this source, whatever its config.
    fn has_source(&self, source: &str) -> bool;

    /// What the unit's checks find in a recorded output. `None` unless they all pass.
    fn recheck<'a>(
        &'a self,
        identity: &'a Identity,
        output: &'a Json,
    ) -> BoxFuture<'a, Option<Vec<Check>>>;
}
