//! What a recording keeps of a declared secret.

use runbook_core::stored::Digest;
use serde::{Deserialize, Serialize};

/// Enough to find a secret in a text, but not to read it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SecretMark {
    length: usize,
    /// Of its bytes, so that few places of a text need the digest.
    sum: u8,
    digest: Digest,
}

impl SecretMark {
    pub(crate) fn of(secret: &str) -> Self {
        let sum = secret.bytes().fold(0, u8::wrapping_add);
        Self { length: secret.len(), sum, digest: Digest::of(["declared", secret]) }
    }

    pub(crate) fn find<'t>(&self, text: &'t str) -> Option<&'t str> {
        let (bytes, mut sum) = (text.as_bytes(), 0_u8);
        for (at, &byte) in bytes.iter().enumerate() {
            let leaving = at.checked_sub(self.length).map_or(0, |before| bytes[before]);
            sum = sum.wrapping_add(byte).wrapping_sub(leaving);
            if sum == self.sum
                && let Some(candidate) =
                    (at + 1).checked_sub(self.length).and_then(|start| text.get(start..=at))
                && Self::of(candidate) == *self
            {
                return Some(candidate);
            }
        }
        None
    }
}
