//! Writes the app's `tracing` events, and its `log` records, to the [`Log`] of their thread.

use std::io::{self, Write};
use std::sync::{LazyLock, Once};

use tracing::{Dispatch, Level, dispatcher};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use super::log::{LineKind, Log};
use crate::settings::variable;

/// One for all threads, since a span may be made on one and entered on another.
static SUBSCRIBER: LazyLock<Dispatch> = LazyLock::new(|| {
    let asked = variable("RUST_LOG").and_then(|levels| levels.parse::<Targets>().ok());
    let levels = asked.unwrap_or_else(|| Targets::new().with_default(Level::INFO));
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(|| ToLog);
    Dispatch::new(tracing_subscriber::registry().with(levels).with(lines))
});

/// This wins over a global subscriber that the app sets.
pub(super) fn capture_this_thread() {
    std::mem::forget(dispatcher::set_default(&SUBSCRIBER));
}

/// For the threads that the app starts itself. Call it only once an app has started: one that sets
/// a global subscriber or logger would panic if ours were there first.
pub(crate) fn capture_other_threads() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let _ = dispatcher::set_global_default(SUBSCRIBER.clone());
        let _ = tracing_log::LogTracer::init();
    });
}

/// The subscriber hands over each event in one write.
struct ToLog;

impl Write for ToLog {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let own = Log::of_this_thread();
        own.as_deref().unwrap_or(Log::shared()).write(LineKind::Output, event.trim_ascii_start());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
