//! What a unit does.

use serde::{Deserialize, Serialize};

/// What a unit does. Only `Llm` changes how it runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Brings data in.
    Input,
    /// Gives data a structure.
    Parse,
    /// Asks a model. It is not deterministic unless it says so.
    Llm,
    /// Computes from data.
    #[default]
    Derive,
    /// Judges an output.
    Eval,
}
