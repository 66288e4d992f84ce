//! Starts threads for a user's code.

use std::sync::{Arc, LazyLock};
use std::thread;

use tokio::runtime::{Builder, Handle, Runtime};

use super::guard::ExitGuard;
use super::log::Log;
use crate::{Error, Result};

/// As large as a main thread's, since a debug build keeps whole futures on the stack.
const STACK_BYTES: usize = 8 << 20;

/// Starts a thread that can use [`shared_runtime`].
pub(crate) fn spawn_thread(work: impl FnOnce() + Send + 'static) -> Result {
    let builder = thread::Builder::new().name("runbook".into()).stack_size(STACK_BYTES);
    let started = builder.spawn(|| {
        let _context = shared_runtime().enter();
        work();
    });
    started.map(drop).map_err(|error| Error::blocked(format!("cannot start a thread: {error}")))
}

/// That of the app, on the thread that starts and stops one. Otherwise the shared one.
pub(crate) fn current_runtime() -> Handle {
    Handle::try_current().unwrap_or_else(|_| shared_runtime().clone())
}

/// A runtime for one pass's app. Only by ending it can we end the tasks that the app spawns.
pub(crate) fn app_runtime(log: &Arc<Log>) -> Result<Runtime> {
    let log = log.clone();
    let mut builder = Builder::new_multi_thread();
    // Two, so that requests which are sent at once really meet in the app.
    builder.worker_threads(2).thread_name("app").on_thread_stop(ExitGuard::disarm);
    builder.on_thread_start(move || {
        ExitGuard::arm();
        capture_this_thread(&log);
    });
    let built = builder.enable_all().build();
    built.map_err(|error| Error::blocked(format!("cannot start a runtime: {error}")))
}

/// The one runtime of all functions, so that they can share pools.
fn shared_runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.on_thread_start(ExitGuard::arm).on_thread_stop(ExitGuard::disarm);
        builder.enable_all().build().expect("the system refused the threads or files of a runtime")
    });
    RUNTIME.handle()
}

/// From now on, this thread's panics and `tracing` events go to `log`.
pub(crate) fn capture_this_thread(log: &Arc<Log>) {
    log.take_this_thread();
    #[cfg(feature = "tracing")]
    super::events::capture_this_thread();
}
