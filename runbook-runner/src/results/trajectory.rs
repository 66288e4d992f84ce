//! The calls of a pipeline, as a result holds them.

use runbook_core::secrets::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The calls of a pipeline's run, in a form that needs no pipeline code to store or to print.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trajectory {
    /// As the terminal shows it.
    pub drawing: String,
    /// A `runbook_pipeline::Call`.
    pub root: Value,
}

impl Trajectory {
    /// With the secrets that the pass has learnt since.
    pub(crate) fn masked(&self, secrets: &Secrets) -> Self {
        fn mask(value: &mut Value, secrets: &Secrets) {
            match value {
                Value::String(text) => *text = secrets.mask(text),
                Value::Array(items) => items.iter_mut().for_each(|item| mask(item, secrets)),
                Value::Object(members) => {
                    members.values_mut().for_each(|member| mask(member, secrets))
                }
                _ => {}
            }
        }
        let mut root = self.root.clone();
        mask(&mut root, secrets);
        Self { drawing: secrets.mask(&self.drawing), root }
    }
}
