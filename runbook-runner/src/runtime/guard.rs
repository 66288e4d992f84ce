//! Keeps a panic or an exit in the user's code from ending the run, or going unseen.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::log::{LineKind, Log};
use crate::{Error, Result};

thread_local! {
    /// While a function runs on this thread: the message of its panic, once it has one.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
    static EXIT_GUARD: ExitGuard = const { ExitGuard(Cell::new(false)) };
}

/// `process::exit(0)` in a function would end the run green with its cells unproven. It drops the
/// calling thread's locals, which is where this steps in.
pub(super) struct ExitGuard(Cell<bool>);

impl ExitGuard {
    pub(super) fn arm() {
        EXIT_GUARD.with(|guard| guard.0.set(true));
    }

    pub(super) fn disarm() {
        EXIT_GUARD.with(|guard| guard.0.set(false));
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        if self.0.get() {
            eprintln!("error: the process was told to exit in the middle of the run");
            std::process::abort();
        }
    }
}

/// Turns a panic into an error. Its message is not printed, since it may hold a secret.
pub(crate) fn guarded<T>(function: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_panic_hook);
    // A `#[step]` function calls those of its claims, and stays guarded after them.
    let outer = PANIC.replace(Some("panicked".into()));
    ExitGuard::arm();
    let result = panic::catch_unwind(AssertUnwindSafe(function));
    if outer.is_none() {
        ExitGuard::disarm();
    }
    let message = PANIC.replace(outer).unwrap_or_default();
    result.unwrap_or_else(|_| Err(Error::failed(message)))
}

fn install_panic_hook() {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let text = runbook_core::text::of_panic(info.payload());
        let place = info.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let message = format!("panicked{place}: {text}");
        let is_in_function = PANIC.try_with(|slot| slot.borrow().is_some()).unwrap_or(false);
        if is_in_function {
            PANIC.set(Some(message));
        } else if let Some(log) = Log::of_this_thread() {
            log.write(LineKind::Panic, message.as_bytes());
        } else {
            Log::shared().write(LineKind::Panic, message.as_bytes());
            usual_hook(info);
        }
    }));
}
