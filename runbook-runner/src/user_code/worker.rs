//! The thread on which a pass's functions run.
//!
//! The scheduler runs no code of the user's, so it can give up on a function that blocks for ever.
//! And as a function stays on one thread, neither its future nor its state needs to be `Send`.

use std::any::Any;
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::pass::{Pass, PassParts};
use crate::Result;
use crate::runtime::{guarded, spawn_thread};

/// What lives on the thread between calls.
pub(crate) struct WorkerState {
    pub(super) pass: Pass,
    /// What `#[preconditions]` returned.
    pub(super) state: Option<Box<dyn Any>>,
}

type Task = Box<dyn FnOnce(&mut WorkerState) + Send>;

/// The thread starts with the first call, and again after one that never returned.
pub(super) struct Worker {
    parts: PassParts,
    tasks: Option<mpsc::Sender<Task>>,
    /// Whether a thread was given up, with its state and what it had deferred.
    pub(super) was_abandoned: bool,
}

impl Worker {
    pub(super) fn new(parts: PassParts) -> Self {
        Self { parts, tasks: None, was_abandoned: false }
    }

    pub(super) fn is_running(&self) -> bool {
        self.tasks.is_some()
    }

    pub(super) async fn call<T: Send + 'static>(
        &mut self,
        task: impl FnOnce(&mut WorkerState) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tasks = match self.tasks.take() {
            Some(tasks) => tasks,
            None => self.start()?,
        };
        let (sender, answer) = oneshot::channel();
        let task: Task = Box::new(move |state| drop(sender.send(guarded(|| task(state)))));
        // If the thread is gone, the wait for the answer fails.
        let _ = self.tasks.insert(tasks).send(task);
        let wait = self.parts.state.context.wait();
        if let Ok(Ok(result)) = tokio::time::timeout(wait.give_up_after(), answer).await {
            return result;
        }
        (self.tasks, self.was_abandoned) = (None, true);
        Err(wait.timed_out())
    }

    fn start(&self) -> Result<mpsc::Sender<Task>> {
        let (sender, tasks) = mpsc::channel::<Task>();
        let parts = self.parts.clone();
        spawn_thread(move || {
            crate::runtime::capture_this_thread(&parts.state.context.app_log);
            let mut state = WorkerState { pass: Pass::new(parts), state: None };
            for task in tasks {
                task(&mut state);
            }
        })?;
        Ok(sender)
    }
}
