//! What tells one build of a unit from another, and so keys its recordings.

use runbook_core::json::Json;
use runbook_core::stored::{Digest, canonical};
use serde::{Deserialize, Serialize};

/// Everything that decides a unit's output, except its input.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) unit: String,
    /// The digest of its file, and of its place in it.
    pub(crate) source: String,
    /// The digest of the type arguments of the function that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) types: Option<Digest>,
    /// The digest of its config, version and further sources, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<Digest>,
}

/// The unit behind a call. For a turn, it is the unit that the turn stands in.
pub(crate) struct UnitInfo {
    pub(crate) identity: Identity,
    /// Not known for a call that was replayed inside another.
    pub(crate) config: Option<Json>,
}

impl Identity {
    pub(crate) fn new(
        unit: &str,
        source: &str,
        config: &Json,
        version: Option<&str>,
        more_sources: &[Digest],
    ) -> Self {
        let config = canonical(config.node());
        let mut settings = None;
        if config != "null" || version.is_some() || !more_sources.is_empty() {
            let version = version.map(|version| format!("={version}")).unwrap_or_default();
            let mut parts = vec![config, version];
            parts.extend(more_sources.iter().map(Digest::to_string));
            settings = Some(Digest::of(parts));
        }
        Self { unit: unit.to_owned(), source: source.to_owned(), types: None, settings }
    }

    /// `role` tells apart the recordings of one call: a turn's, the unit's, or its list of calls.
    pub(crate) fn key(&self, role: &str, input: &Json) -> Digest {
        let text =
            |digest: Option<Digest>| digest.map(|digest| digest.to_string()).unwrap_or_default();
        let (types, settings) = (text(self.types), text(self.settings));
        Digest::of([&self.unit, &self.source, &types, &settings, role, &canonical(input.node())])
    }
}
