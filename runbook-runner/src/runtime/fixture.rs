//! Something that a user's function sets up, and that is torn down later: an app, or a run's set-up.
//!
//! Both happen on a thread of its own. So nothing needs to be `Send`, and a step's function that
//! hangs does not take the teardown with it.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc;

use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::guard::guarded;
use super::threads::spawn_thread;
use super::wait::Wait;
use crate::{Error, Result};

type Teardown = Box<dyn FnOnce(&Wait) -> Result>;

/// What is to be undone. The last goes first.
#[derive(Clone, Default)]
pub(crate) struct Teardowns(Rc<RefCell<Vec<Teardown>>>);

impl Teardowns {
    /// `teardown` will run in the runtime that is current now, which its connections belong to.
    pub(crate) fn push(&self, teardown: impl FnOnce(&Wait) -> Result + 'static) {
        let runtime = Handle::current();
        self.0.borrow_mut().push(Box::new(move |wait| {
            let _context = runtime.enter();
            teardown(wait)
        }));
    }

    pub(crate) fn push_async(&self, teardown: impl AsyncFnOnce() -> Result + 'static) {
        self.push(|wait| wait.block_on(teardown()).map_err(|error| error.within("teardown")));
    }

    fn pop(&self) -> Option<Teardown> {
        self.0.borrow_mut().pop()
    }
}

pub(crate) struct Fixture {
    /// Dropping it starts the teardown.
    stop: mpsc::Sender<()>,
    teardown_results: UnboundedReceiver<Result>,
    wait: Wait,
}

impl Fixture {
    /// Starts `set_up`, and gives the future of its result. Ctrl-C does not stop it, since it could
    /// not undo what it had half done. Its teardowns run also if it fails.
    pub(crate) fn start<T: Send + 'static, F>(
        wait: &Wait,
        set_up: F,
    ) -> Result<(Self, impl Future<Output = Result<T>> + use<T, F>)>
    where
        F: FnOnce(&Teardowns, &Wait) -> Result<T> + Send + 'static,
    {
        let wait = wait.uncancellable();
        let (stop, stopped) = mpsc::channel();
        let (report_start, started) = oneshot::channel();
        let (report_teardown, teardown_results) = unbounded_channel();
        let fixture = Self { stop, teardown_results, wait: wait.clone() };
        let (limit, timed_out) = (wait.give_up_after(), wait.timed_out());
        spawn_thread(move || {
            let teardowns = Teardowns::default();
            let _ = report_start.send(guarded(|| set_up(&teardowns, &wait)));
            let _ = stopped.recv();
            while let Some(teardown) = teardowns.pop() {
                let _ = report_teardown.send(guarded(|| teardown(&wait)));
            }
        })?;
        let result = async move {
            match timeout(limit, started).await {
                Ok(Ok(result)) => result,
                _ => Err(timed_out),
            }
        };
        Ok((fixture, result))
    }

    /// Runs the teardowns, and gives the failures. None skips the next, unless it blocks for ever.
    pub(crate) async fn tear_down(mut self) -> Vec<Error> {
        drop(self.stop);
        let mut failures = Vec::new();
        loop {
            // After Ctrl-C, the set-up may still be running ahead of the first teardown.
            match timeout(self.wait.give_up_after() * 2, self.teardown_results.recv()).await {
                Ok(Some(Ok(()))) => {}
                Ok(Some(Err(error))) => failures.push(error),
                Ok(None) => return failures,
                Err(_) => {
                    failures.push(self.wait.timed_out().within("teardown"));
                    return failures;
                }
            }
        }
    }
}
