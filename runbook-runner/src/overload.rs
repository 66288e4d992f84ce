//! Notices failures that look as if too many passes ran at once.

use std::collections::BTreeSet;
use std::sync::Mutex;

use runbook_core::lock;

/// With fewer passes, a 5xx is more likely a plain bug.
const MANY_PASSES: usize = 4;

#[derive(Default)]
pub(crate) struct Overload(Mutex<Signs>);

#[derive(Default)]
struct Signs {
    passes_running: usize,
    /// The most that ran beside a failure with one of `statuses`.
    most_passes: usize,
    statuses: BTreeSet<u16>,
}

impl Overload {
    pub(crate) fn start_run(&self) {
        *lock(&self.0) = Signs::default();
    }

    pub(crate) fn set_passes_running(&self, passes: usize) {
        lock(&self.0).passes_running = passes;
    }

    /// Takes the status of the last reply before a failure.
    pub(crate) fn note_failure(&self, status: u16) {
        let mut signs = lock(&self.0);
        // "Not implemented" is the same at any load.
        let may_be_load = status == 429 || status >= 500 && status != 501;
        if may_be_load && signs.passes_running >= MANY_PASSES {
            signs.most_passes = signs.most_passes.max(signs.passes_running);
            signs.statuses.insert(status);
        }
    }

    pub(crate) fn warning(&self) -> Option<String> {
        let signs = lock(&self.0);
        let statuses: Vec<_> = signs.statuses.iter().map(u16::to_string).collect();
        (!statuses.is_empty()).then(|| {
            format!(
                "requests got {} while {} passes ran at once, so the app may be overloaded; \
                 to find out, run with `--jobs 1`, or `--test-threads 1` under `cargo test`; \
                 `harness.jobs` in the config sets the number for every run",
                statuses.join(" or "),
                signs.most_passes
            )
        })
    }
}
