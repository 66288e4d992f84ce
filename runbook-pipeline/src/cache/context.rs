//! What the cache needs from the run that it serves.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::secrets::{Credential, Secrets};

use super::declared::DeclaredSecrets;
use super::samples::Samples;
use super::store::RecordingStore;
use crate::Check;
use crate::identity::Identity;
use crate::site::Site;

pub(crate) struct CacheContext {
    pub(crate) store: RecordingStore,
    pub(crate) units: Arc<dyn CurrentUnits>,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) declared: DeclaredSecrets,
    pub(crate) samples: Samples,
    /// The secrets among the environment variables.
    pub(crate) environment: Vec<Credential>,
}

/// The units of today's program, to compare recordings with.
pub(crate) trait CurrentUnits: Send + Sync {
    /// Whether exactly this unit can be built, with this config, version and sources.
    fn has(&self, identity: &Identity) -> bool;

    /// Whether some `unit!` has this source, whatever its config.
    fn has_source(&self, identity: &Identity) -> bool;

    /// The `unit!` whose file is still as a recording of version 1 knew it.
    fn site_of_version_1(&self, identity: &Identity) -> Option<Site>;

    /// Adds what the same unit of today captures, which version 1 did not record.
    fn with_captures(&self, identity: Identity) -> Identity;

    /// What the unit's checks find in a recorded output. `None` unless they all pass.
    fn recheck<'a>(
        &'a self,
        identity: &'a Identity,
        output: &'a Json,
    ) -> BoxFuture<'a, Option<Vec<Check>>>;
}
