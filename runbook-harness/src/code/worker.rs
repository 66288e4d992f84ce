//! The thread on which a pass's functions run.
//!
//! The scheduler runs no code of the user's, so it can give up on a function that blocks for ever.
//! And as a function stays on one thread, neither its future nor its state needs to be `Send`.

use std::any::Any;
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::oneshot;

use super::guard::{ExitGuard, guarded};
use super::{Pass, Wait};
use crate::run::Session;
use crate::{Error, Result};

/// An async function is stopped on its own thread. This is the time that it has to say so.
const GRACE: Duration = Duration::from_millis(500);

/// As large as a main thread's, since a debug build keeps whole futures on the stack.
const STACK_BYTES: usize = 8 << 20;

/// What lives on the thread between calls.
pub(crate) struct Bench {
    pub(crate) pass: Pass,
    /// What `#[preconditions]` returned.
    pub(crate) state: Option<Box<dyn Any>>,
}

type Task = Box<dyn FnOnce(&mut Bench) + Send>;

/// The thread starts with the first call, and again after one that never returned.
pub(crate) struct Worker {
    session: Arc<Session>,
    tasks: Option<mpsc::Sender<Task>>,
    /// Whether a thread was given up, with its state and what it had deferred.
    pub(crate) abandoned: bool,
}

impl Worker {
    pub(crate) fn new(session: Arc<Session>) -> Self {
        Self { session, tasks: None, abandoned: false }
    }

    pub(crate) fn has_started(&self) -> bool {
        self.tasks.is_some()
    }

    pub(crate) async fn call<T: Send + 'static>(
        &mut self,
        wait: &Wait,
        task: impl FnOnce(&mut Bench) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tasks = match self.tasks.take() {
            Some(tasks) => tasks,
            None => self.start()?,
        };
        let (reply, answer) = oneshot::channel();
        let task: Task = Box::new(move |bench| drop(reply.send(guarded(|| task(bench)))));
        // Were the thread gone, the answer would say so.
        let _ = self.tasks.insert(tasks).send(task);
        if let Ok(Ok(result)) = tokio::time::timeout(wait.limit + GRACE, answer).await {
            return result;
        }
        (self.tasks, self.abandoned) = (None, true);
        Err(wait.timed_out())
    }

    fn start(&self) -> Result<mpsc::Sender<Task>> {
        let (sender, tasks) = mpsc::channel::<Task>();
        let session = self.session.clone();
        spawn(move || {
            let mut bench = Bench { pass: Pass::new(session), state: None };
            tasks.iter().for_each(|task| task(&mut bench));
        })?;
        Ok(sender)
    }
}

/// Runs one function that belongs to no pass, and waits for it.
pub(crate) fn on_own_thread<T: Send + 'static>(
    wait: &Wait,
    function: impl FnOnce(&Wait) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (reply, answer) = mpsc::channel();
    let own_wait = wait.clone();
    spawn(move || drop(reply.send(guarded(|| function(&own_wait)))))?;
    answer.recv_timeout(wait.limit + GRACE).unwrap_or_else(|_| Err(wait.timed_out()))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result {
    let builder = thread::Builder::new().name("runbook".into()).stack_size(STACK_BYTES);
    let started = builder.spawn(|| {
        let _context = runtime().enter();
        work();
    });
    started.map(drop).map_err(|error| Error::blocked(format!("cannot start a thread: {error}")))
}

/// The one runtime of all functions and in-process servers, so that they can share pools.
pub(super) fn runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.on_thread_start(|| ExitGuard::arm(true)).on_thread_stop(|| ExitGuard::arm(false));
        builder.enable_all().build().expect("the system refused the threads or files of a runtime")
    });
    RUNTIME.handle()
}
