//! Stopping a run early.

use tokio::sync::watch;

use crate::{Error, Result};

/// Stops a run from any thread. The cells that have not ended are blocked, and Cleanup still runs.
#[derive(Debug, Clone, Default)]
pub struct Cancel(watch::Sender<bool>);

impl Cancel {
    /// What a cell that was cut short says.
    pub const MESSAGE: &str = "the run was interrupted";

    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops each run that was given this, or a clone of it.
    pub fn cancel(&self) {
        self.0.send_replace(true);
    }

    /// Whether [`Cancel::cancel`] was called.
    pub fn is_cancelled(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn cancelled(&self) {
        // It cannot fail, since `self` keeps the channel open.
        let _ = self.0.subscribe().wait_for(|&cancelled| cancelled).await;
    }

    /// The result of `work`, unless the run is cancelled first.
    pub(crate) async fn or<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(Error::blocked(Self::MESSAGE)),
            done = work => done,
        }
    }
}
