//! The reply on which a cell failed, kept so that `runbook accept` can state it.

use std::collections::BTreeMap;

use runbook_core::json::Node;
use runbook_core::secrets::Secrets;
use runbook_core::stored::mask_json;
use serde::{Deserialize, Serialize};

/// A reply that did not pass its checks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Observation {
    /// Its index among the cell's read-backs. `None` for the reply to the step's own request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_back: Option<usize>,
    /// The status code.
    pub status: u16,
    /// Whether the step says `Expected: ?`.
    pub is_unstated: bool,
    /// The body.
    pub body: ObservedBody,
    /// The byte of the runbook at which its `json` block starts. A function may take another block.
    pub block_at: Option<usize>,
    /// The JSON of each name that had a value.
    pub names: BTreeMap<String, String>,
    /// Whether other passes may change what it shows, as they do a list of all orders.
    pub is_shared: bool,
    /// The byte of the runbook at which each check starts that failed on it.
    pub failed_at: Vec<usize>,
}

/// The body of an [`Observation`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ObservedBody {
    /// There was none.
    Empty,
    /// JSON text.
    Json(String),
    /// It was not JSON, or longer than [`ObservedBody::MAX_BYTES`].
    NotKept,
}

impl ObservedBody {
    /// The longest body that is kept.
    pub const MAX_BYTES: usize = 256 << 10;

    /// As much as is kept of `text`.
    pub fn of(text: &str) -> Self {
        if text.is_empty() {
            Self::Empty
        } else if text.len() <= Self::MAX_BYTES && Node::parse(text).is_ok() {
            Self::Json(text.to_owned())
        } else {
            Self::NotKept
        }
    }

    /// `None` unless it is JSON.
    pub fn node(&self) -> Option<Node<'_>> {
        match self {
            Self::Json(text) => Node::parse(text).ok(),
            Self::Empty | Self::NotKept => None,
        }
    }
}

impl Observation {
    /// A copy that may be stored.
    #[must_use]
    pub fn masked(&self, secrets: &Secrets) -> Self {
        let mask = |node: Node<'_>| {
            let has_a_secret = secrets.mask(node.raw()) != node.raw();
            if has_a_secret { mask_json(node, secrets).node().compact() } else { node.compact() }
        };
        let mut masked = self.clone();
        if let Some(node) = self.body.node() {
            masked.body = ObservedBody::Json(mask(node));
        }
        for value in masked.names.values_mut() {
            *value = Node::parse(value).map(mask).unwrap_or_default();
        }
        masked
    }
}
