//! What the app says while it runs, kept until a failing cell asks for it.
//!
//! A thread that works for one pass writes to that pass's log. Any other thread, and the app's
//! command, write to the log that all passes share.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use runbook_core::lock;

/// Older lines are dropped.
const KEPT_LINES: usize = 2000;

/// A longer line is cut.
pub(crate) const LINE_BYTES: usize = 8 << 10;

static SHARED: Log = Log(Mutex::new(VecDeque::new()));

thread_local! {
    static OF_THIS_THREAD: RefCell<Option<Arc<Log>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub(crate) struct Log(Mutex<VecDeque<Line>>);

struct Line {
    at: Instant,
    text: String,
    kind: LineKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LineKind {
    Output,
    Panic,
}

impl Log {
    pub(crate) fn shared() -> &'static Self {
        &SHARED
    }

    /// `None` if the thread works for no single pass.
    pub(super) fn of_this_thread() -> Option<Arc<Self>> {
        OF_THIS_THREAD.try_with(|log| log.borrow().clone()).ok().flatten()
    }

    /// From now on, [`Log::of_this_thread`] gives this log.
    pub(super) fn take_this_thread(self: &Arc<Self>) {
        OF_THIS_THREAD.set(Some(self.clone()));
    }

    pub(crate) fn write(&self, kind: LineKind, bytes: &[u8]) {
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LINE_BYTES)]);
        let text = anstream::adapter::strip_str(text.trim_end()).to_string();
        let mut lines = lock(&self.0);
        if lines.len() == KEPT_LINES {
            lines.pop_front();
        }
        lines.push_back(Line { at: Instant::now(), text, kind });
    }

    pub(crate) fn lines_since(&self, start: Instant) -> Vec<String> {
        self.since(start, |_| true)
    }

    pub(crate) fn panics_since(&self, start: Instant) -> Vec<String> {
        self.since(start, |kind| kind == LineKind::Panic)
    }

    fn since(&self, start: Instant, is_wanted: impl Fn(LineKind) -> bool) -> Vec<String> {
        let lines = lock(&self.0);
        let recent = lines.range(lines.partition_point(|line| line.at < start)..);
        recent.filter(|line| is_wanted(line.kind)).map(|line| line.text.clone()).collect()
    }
}
