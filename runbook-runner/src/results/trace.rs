//! What a ui step did, sentence by sentence.

use runbook_core::diagnostic::printable;
use runbook_core::secrets::Secrets;
use serde::{Deserialize, Serialize};

const LINE_BYTES: usize = 500;

/// The course of one ui cell. One that passed has only its sentences.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// Those that were begun, in order.
    pub sentences: Vec<TracedSentence>,
    /// Those of the page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<TracedRequest>,
    /// Each line after its level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub console: Vec<String>,
}

/// An Action or a check.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TracedSentence {
    /// As the runbook has it.
    pub text: String,
    /// Seconds from the start of the step.
    pub at: f64,
    /// How long it took.
    pub seconds: f64,
    /// Whether it could not be done, or did not hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The page after it, as a PNG file from the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
}

/// A request of the page.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TracedRequest {
    /// Its method and URL.
    pub line: String,
    /// Seconds from the start of the step.
    pub at: f64,
    /// `None` if it was still open.
    pub seconds: Option<f64>,
    /// That of the reply, if one came.
    pub status: Option<u16>,
    /// The browser's word for why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// How a screenshot differs from its design. It has no bearing on the cell's state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DesignFinding {
    /// In words.
    pub finding: String,
    /// A PNG file that marks the difference, from the project's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
}

impl Trace {
    /// With the secrets that the pass has learnt since.
    pub(crate) fn masked(&self, secrets: &Secrets) -> Self {
        let mut trace = self.clone();
        let lines = trace.requests.iter_mut().map(|request| &mut request.line);
        let texts = trace.sentences.iter_mut().map(|sentence| &mut sentence.text);
        for text in texts.chain(lines).chain(&mut trace.console) {
            *text = printable(&secrets.excerpt(&secrets.find_and_mask(text), LINE_BYTES));
        }
        trace
    }
}
