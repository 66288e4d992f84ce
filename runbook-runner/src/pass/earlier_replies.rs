//! The replies that an `is unchanged` compares with.

use std::collections::BTreeMap;

use runbook_core::diagnostic::Span;
use tokio::sync::Mutex;

use crate::Response;

/// What each read-back got before the request, by its place. `None` until they were sent.
///
/// The lock is held while they are sent, so that no request of a `#[step]` function overtakes them.
#[derive(Default)]
pub(crate) struct EarlierReplies(pub(super) Mutex<Option<BTreeMap<Span, Response>>>);

impl EarlierReplies {
    /// For the next step or row.
    pub(crate) async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
