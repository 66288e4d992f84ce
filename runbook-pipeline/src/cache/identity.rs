use runbook_core::json::Json;
use runbook_core::stored::{Digest, canonical};
use serde::{Deserialize, Serialize};

/// All that decides a unit's output, but its input.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) unit: String,
    /// The digest of its file, and of its place in it.
    pub(crate) source: String,
    /// Of the type arguments of the function that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) types: Option<Digest>,
    /// Of its config, version and further sources, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<Digest>,
}

/// The unit behind a call. A turn has that of the unit that it stands in.
pub(crate) struct Maker {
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
        more: &[Digest],
    ) -> Self {
        let config = canonical(config.node());
        let settings = (config != "null" || version.is_some() || !more.is_empty()).then(|| {
            let version = version.map(|version| format!("={version}")).unwrap_or_default();
            Digest::of([config, version].into_iter().chain(more.iter().map(Digest::to_string)))
        });
        Self { unit: unit.to_owned(), source: source.to_owned(), types: None, settings }
    }

    /// `role` tells apart the recordings of one call: a turn's, the unit's, or its list of calls.
    pub(super) fn key(&self, role: &str, input: &Json) -> Digest {
        let [types, settings] = [self.types, self.settings]
            .map(|own| own.map(|own| own.to_string()).unwrap_or_default());
        Digest::of([&self.unit, &self.source, &types, &settings, role, &canonical(input.node())])
    }
}
