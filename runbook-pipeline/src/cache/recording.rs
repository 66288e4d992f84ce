//! The file that holds one call.

use std::collections::BTreeSet;

use runbook_core::json::{Json, Node, Shape};
use runbook_core::stored::{Digest, canonical, pretty};
use runbook_core::text::line_at;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::grounds::Grounds;
use super::hidden::NeededSecrets;
use super::nested::NestedCall;
use crate::Telemetry;
use crate::identity::Identity;
use crate::trajectory::SecretMark;

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Recording {
    version: u32,
    pub(super) made_by: Identity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) turn: Option<String>,
    /// The config and the input are masked, and only for people to read. The key is made from the
    /// real values.
    pub(super) config: StoredJson,
    pub(super) input: StoredJson,
    #[serde(default, skip_serializing_if = "Grounds::is_empty")]
    pub(super) grounds: Grounds,
    pub(super) replay: Replay,
    pub(super) output: StoredJson,
    /// The secrets that a replay puts back into the output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) secrets: Option<NeededSecrets>,
    /// The secrets that it, or a call inside it, has declared.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) declared: BTreeSet<SecretMark>,
    pub(super) telemetry: Telemetry,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) calls: Vec<NestedCall>,
}

/// What a later run does with a recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Replay {
    /// It gives the output.
    Output,
    /// It runs the unit's code, whose calls replay on their own. There is no output.
    Calls,
    /// It makes the call again, since the output has lost a secret to masking.
    Never,
}

/// JSON as it was written.
pub(super) struct StoredJson(pub(super) Json);

impl Serialize for StoredJson {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for StoredJson {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?;
        Json::parse(raw.get()).map(Self).map_err(serde::de::Error::custom)
    }
}

impl Recording {
    pub(super) fn new(
        made_by: Identity,
        config: Json,
        input: Json,
        replay: Replay,
        output: Json,
    ) -> Self {
        Self {
            version: VERSION,
            made_by,
            turn: None,
            config: StoredJson(config),
            input: StoredJson(input),
            replay,
            output: StoredJson(output),
            grounds: Grounds::default(),
            secrets: None,
            declared: BTreeSet::new(),
            telemetry: Telemetry::default(),
            calls: Vec::new(),
        }
    }

    /// The digest of what a caller may depend on. It leaves out the telemetry.
    pub(super) fn outcome(&self) -> Digest {
        let mut calls: Vec<String> =
            self.calls.iter().map(|call| call.outcome().to_string()).collect();
        calls.sort();
        if !self.grounds.is_empty() {
            calls.extend(serde_json::to_string(&self.grounds));
        }
        let secrets = serde_json::to_string(&self.secrets).unwrap_or_default();
        Digest::of(
            [format!("{:?}", self.replay), canonical(self.output.0.node()), secrets]
                .into_iter()
                .chain(calls),
        )
    }

    pub(super) fn to_text(&self, key: Digest) -> Result<String, String> {
        let json = Json::of(self).map_err(|why| why.message)?;
        let text = pretty(json.node());
        let members = text.trim_end_matches('}').trim_end();
        Ok(format!("{members},\n  \"checksum\": \"{}\"\n}}\n", checksum(key, json.node())))
    }

    /// The error completes "the recording …".
    pub(super) fn parse(text: &str, key: Digest) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let node = Node::parse(text).map_err(|why| {
            let line = line_at(text, why.offset);
            format!("is damaged at line {line}: {}", why.message)
        })?;
        let version = node.get("version").and_then(|version| version.raw().parse::<u32>().ok());
        if version > Some(VERSION) {
            return Err("was written by a newer version of runbook-pipeline".into());
        }
        if node
            .get("checksum")
            .is_none_or(|stored| stored.text() != checksum(key, node).to_string())
        {
            return Err("is damaged: its content or its name is not what was recorded".into());
        }
        serde_json::from_str(text).map_err(|why| format!("is damaged: {why}"))
    }
}

/// It ignores spacing and the order of members, which a formatter or a checkout may change.
fn checksum(key: Digest, recording: Node<'_>) -> Digest {
    let Shape::Object(members) = recording.shape() else { return key };
    let members = members.into_iter().filter(|(name, _)| name.text() != "checksum");
    let mut parts: Vec<_> =
        members.map(|(name, value)| canonical(name) + &canonical(value)).collect();
    parts.sort();
    Digest::of(parts.into_iter().chain([key.to_string()]))
}
