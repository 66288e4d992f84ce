//! An app that runs in this process.

use std::any::Any;

use tokio::task::AbortHandle;

use crate::runtime::shared_runtime;

/// An in-process app, which stops when its pass ends.
pub struct Server {
    task: AbortHandle,
    pub(crate) state: Option<Box<dyn Any + Send + Sync>>,
}

impl Server {
    /// Runs `serving`, such as `axum::serve(listener, router)`, in the background.
    pub fn new(serving: impl IntoFuture<IntoFuture: Send + 'static>) -> Self {
        let serving = serving.into_future();
        let task = shared_runtime().spawn(async { drop(serving.await) });
        Self { task: task.abort_handle(), state: None }
    }

    /// What [`Pass::app`](crate::Pass::app) gives the functions: the app's database, say, or a fake mailer.
    #[must_use]
    pub fn state(mut self, state: impl Any + Send + Sync) -> Self {
        self.state = Some(Box::new(state));
        self
    }

    pub(crate) fn stop(&self) {
        self.task.abort();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
        // The state may hold a pool, which needs a runtime to close.
        let _context = shared_runtime().enter();
        self.state = None;
    }
}
