//! What tells one build of a unit from another, and so keys its recordings.

use runbook_core::json::Json;
use runbook_core::stored::{Digest, canonical};
use serde::{Deserialize, Serialize};

use crate::site::Site;

/// Everything that decides a unit's output, except its input.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) unit: String,
    /// The digest of its code. In version 1, of its file and its place in it.
    pub(crate) source: String,
    /// The digest of the type arguments of the function that made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) types: Option<Digest>,
    /// The digest of its config, version and further sources, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<Digest>,
    /// The digest of the variables that it captures, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) captured: Option<Digest>,
}

/// The unit behind a call. For a turn, it is the unit that the turn stands in.
#[derive(Clone)]
pub(crate) struct UnitInfo {
    pub(crate) identity: Identity,
    /// Not known for a call that was replayed inside another.
    pub(crate) config: Option<Json>,
    /// Nor is this.
    pub(crate) site: Option<Site>,
    /// A captured variable that no key can hold.
    pub(crate) unseen: Option<&'static str>,
    /// The texts that it captures, which may name files.
    pub(crate) captured_texts: Vec<String>,
    /// What [`Unit::independent_of`](crate::Unit::independent_of) has named.
    pub(crate) irrelevant: Vec<String>,
}

impl UnitInfo {
    /// Of a call that was replayed inside another.
    pub(crate) fn replayed(identity: Identity) -> Self {
        Self {
            identity,
            config: None,
            site: None,
            unseen: None,
            captured_texts: Vec::new(),
            irrelevant: Vec::new(),
        }
    }

    /// Of a turn in this unit, which is keyed on the turns' code alone.
    pub(crate) fn for_turn(&self) -> Self {
        let mut info = self.clone();
        if let Some(site) = self.site {
            info.identity.source = site.turn_source();
        }
        info
    }

    /// Why a recording of a call from `I` to `O` could replay a wrong output.
    pub(crate) fn blind_spot<I, O>(&self) -> Option<String> {
        if let Some(name) = self.unseen {
            return Some(format!(
                "it captures `{name}`, which cannot be serialized as JSON and so cannot be part \
                 of its key\nhelp: derive `Serialize` for it and write out its type, or name it \
                 in `.version(…)`; if it does not change the output, add \
                 `.independent_of(\"{name}\")`"
            ));
        }
        let site = self.site?;
        let mut skipped = site.skipped_in::<I>().chain(site.skipped_in::<O>());
        let (name, field) =
            skipped.find(|(_, field)| !self.irrelevant.iter().any(|it| it == field))?;
        Some(format!(
            "serde skips `{field}` in `{name}`, so a recording would lose it\n\
             help: remove the `skip`; if nothing depends on the field, add `.independent_of(\"{field}\")`"
        ))
    }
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
        Self {
            unit: unit.to_owned(),
            source: source.to_owned(),
            types: None,
            settings,
            captured: None,
        }
    }

    /// `role` tells apart the recordings of one call: a turn's, the unit's, or its list of calls.
    pub(crate) fn key(&self, role: &str, input: &Json) -> Digest {
        let text =
            |digest: Option<Digest>| digest.map(|digest| digest.to_string()).unwrap_or_default();
        let (types, settings) = (text(self.types), text(self.settings) + &text(self.captured));
        Digest::of([&self.unit, &self.source, &types, &settings, role, &canonical(input.node())])
    }
}
