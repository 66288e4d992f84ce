//! The tests as libtest-mimic runs them, one after the other.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use libtest_mimic::{Completion, Failed, Trial};
use runbook_core::lock;
use runbook_format::State;
use runbook_runner::results::CellResult;
use runbook_runner::signals::{self, StopRequest};
use runbook_runner::{Cancel, Ending, PipelineCase};

use crate::feed::Feed;
use crate::output::to_stderr;
use crate::registry::PlainTest;
use crate::selected::CellTest;

/// The exit code after a signal.
pub(crate) const INTERRUPTED: u8 = 130;

const TOO_LATE: &str = "the run has started before this test";
const NOT_RUN: &str = "not run: --fail-fast";

type Verdict = Result<Completion, Failed>;
type Test = Box<dyn FnOnce(&Arc<Session>) -> Verdict + Send>;

/// What the tests of a process share.
pub(crate) struct Session {
    pub(crate) feed: Mutex<Feed>,
    pub(crate) cancel: Cancel,
    fails_fast: bool,
    has_failed: AtomicBool,
    was_signalled: AtomicBool,
}

impl Session {
    pub(crate) fn new(feed: Feed, cancel: Cancel, fails_fast: bool) -> Arc<Self> {
        let (has_failed, was_signalled) = Default::default();
        Arc::new(Self { feed: Mutex::new(feed), cancel, fails_fast, has_failed, was_signalled })
    }

    pub(crate) fn was_signalled(&self) -> bool {
        self.was_signalled.load(Ordering::SeqCst)
    }

    pub(crate) fn trials(
        self: &Arc<Self>,
        plain: Vec<(&'static str, &'static PlainTest)>,
        cases: Vec<(String, PipelineCase)>,
        cells: Vec<CellTest>,
    ) -> Vec<Trial> {
        let mut tests: Vec<(String, Test)> = Vec::new();
        for (name, test) in plain {
            tests.push((name.into(), Box::new(move |session| session.plain(test))));
        }
        for (name, case) in cases {
            tests.push((name, Box::new(move |session| session.case(&case))));
        }
        for cell in cells {
            tests.push((cell.name, Box::new(Self::cell)));
        }
        let (count, mut trials) = (tests.len(), Vec::new());
        for (name, test) in tests {
            let (session, is_last) = (self.clone(), trials.len() + 1 == count);
            trials.push(Trial::ignorable_test(name, move || {
                let verdict = test(&session).inspect_err(|_| session.note_failure())?;
                if is_last && !session.has_failed.load(Ordering::SeqCst) {
                    session.check_end()?;
                }
                Ok(verdict)
            }));
        }
        trials
    }

    fn note_failure(&self) {
        self.has_failed.store(true, Ordering::SeqCst);
        if self.fails_fast {
            self.cancel.cancel();
        }
    }

    /// libtest prints "ok" unless a test fails, so the last one answers for the end of the run.
    fn check_end(&self) -> Result<(), Failed> {
        match lock(&self.feed).finish() {
            Ok(conclusion) if conclusion.ending() == Ending::Passed => Ok(()),
            _ => Err("this test did not fail, but the run did not end well; see below".into()),
        }
    }

    fn has_failed_fast(&self) -> bool {
        self.fails_fast && self.cancel.is_cancelled() && !self.was_signalled()
    }

    fn plain(&self, test: &PlainTest) -> Verdict {
        if self.has_failed_fast() {
            return Ok(Completion::ignored_with(NOT_RUN));
        }
        lock(&self.feed).waiting.as_ref().ok_or(TOO_LATE)?.run_plain_test(test.function)?;
        Ok(Completion::Completed)
    }

    fn case(&self, case: &PipelineCase) -> Verdict {
        self.verdict(lock(&self.feed).waiting.as_mut().ok_or(TOO_LATE)?.run_case(case))
    }

    fn cell(self: &Arc<Self>) -> Verdict {
        let next = lock(&self.feed).next_cell(|| self.cancel_on_signals());
        let next = next.ok_or("the run ended before this test")?;
        let state = next.result.state;
        let verdict = self.verdict(next.result)?;
        if next.precedes_failed_cleanup {
            return Err(format!(
                "this cell is {state}, but the Cleanup after it failed; see below"
            )
            .into());
        }
        Ok(verdict)
    }

    fn verdict(&self, cell: CellResult) -> Verdict {
        match cell.state {
            State::Passed => Ok(Completion::Completed),
            State::Failed => Err(cell.detail.into()),
            State::Blocked if self.has_failed_fast() && cell.seen.contains(Cancel::MESSAGE) => {
                Ok(Completion::ignored_with(NOT_RUN))
            }
            State::Blocked => Err(format!("blocked: {}", cell.detail).into()),
            // No other test shows the parent's failure, so this one must.
            State::BlockedByParent if !cell.detail.is_empty() => Err(cell.detail.into()),
            state => Ok(Completion::ignored_with(format_args!("{state}: {}", cell.seen))),
        }
    }

    /// Until passes run there is nothing to clean up, and a signal ends the process as usual.
    fn cancel_on_signals(self: &Arc<Self>) {
        let session = self.clone();
        let watching = signals::watch(move |request| match request {
            StopRequest::First => {
                session.was_signalled.store(true, Ordering::SeqCst);
                session.cancel.cancel();
                to_stderr(format_args!("\n{}", signals::CLEANING_UP));
            }
            StopRequest::Repeated => std::process::exit(INTERRUPTED.into()),
        });
        if let Err(error) = watching {
            to_stderr(format_args!("warning: Ctrl-C would skip Cleanup: {error}"));
        }
    }
}
