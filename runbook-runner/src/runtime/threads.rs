//! Starts threads for a user's code.

use std::sync::LazyLock;
use std::thread;

use tokio::runtime::{Builder, Handle, Runtime};

use super::guard::ExitGuard;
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

/// The one runtime of all functions and in-process servers, so that they can share pools.
pub(crate) fn shared_runtime() -> &'static Handle {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.on_thread_start(ExitGuard::arm).on_thread_stop(ExitGuard::disarm);
        builder.enable_all().build().expect("the system refused the threads or files of a runtime")
    });
    RUNTIME.handle()
}
