//! The secrets that a replayed call would have declared with `Ctx::secret`.
//!
//! A recording cannot hold them, so it holds a mark by which a later run knows each when it sees it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use runbook_core::json::Json;
use runbook_core::lock;
use runbook_core::secrets::Secrets;
use runbook_core::stored::map_text;

use crate::trajectory::{CallNode, SecretMark};

/// The marks whose secrets this run has not seen yet.
#[derive(Default)]
pub(crate) struct DeclaredSecrets(Mutex<BTreeSet<SecretMark>>);

impl DeclaredSecrets {
    pub(super) fn watch_for(&self, marks: &BTreeSet<SecretMark>) {
        lock(&self.0).extend(marks);
    }

    /// Masks from now on each that stands in `text`.
    pub(crate) fn find_in_text(&self, text: &str, secrets: &Secrets) {
        lock(&self.0)
            .retain(|mark| mark.find(text).inspect(|secret| secrets.add(secret)).is_none());
    }

    pub(crate) fn find_in_json(&self, json: &Json, secrets: &Secrets) {
        if !lock(&self.0).is_empty() {
            map_text(json.node(), &|text| {
                self.find_in_text(text, secrets);
                text.to_owned()
            });
        }
    }

    /// Searches the inputs and outputs of a call, and of those below it.
    pub(crate) fn find_in_tree(&self, node: &CallNode, secrets: &Secrets) {
        {
            let state = node.state();
            for json in state.input.iter().chain(&state.output) {
                self.find_in_json(json, secrets);
            }
        }
        for child in node.children() {
            self.find_in_tree(&child, secrets);
        }
    }
}
