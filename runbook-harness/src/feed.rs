//! Hands the cells to libtest-mimic in the order that it asks, whichever pass ends first.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use runbook_format::{Error, RunbookId};
use runbook_runner::results::CellResult;
use runbook_runner::{Cancel, Conclusion, Event, Invocation, Job};

type JobKey = (RunbookId, usize);

pub(crate) struct Feed {
    /// It starts with the first cell, after the plain tests and the cases of pipelines.
    pub(crate) waiting: Option<Invocation>,
    running: Option<Running>,
    /// The passes whose cells have not been asked for yet.
    order: VecDeque<JobKey>,
    ended_early: HashMap<JobKey, EndedPass>,
    /// The pass whose cells are being asked for.
    ready: EndedPass,
    /// With `--fail-fast`: what a pass that fails cancels.
    fail_fast: Option<Cancel>,
    conclusion: Option<Result<Conclusion, Error>>,
}

#[derive(Default)]
struct EndedPass {
    cells: VecDeque<CellResult>,
    /// Whether its Cleanup failed, and no test of it would.
    only_cleanup_failed: bool,
}

pub(crate) struct NextCell {
    pub(crate) result: CellResult,
    /// Whether it is the last of a pass in which only Cleanup failed.
    pub(crate) precedes_failed_cleanup: bool,
}

struct Running {
    thread: JoinHandle<Result<Conclusion, Error>>,
    passes: Receiver<(JobKey, EndedPass)>,
}

pub(crate) fn key(job: &Job) -> JobKey {
    (job.loaded.runbook.id.clone(), job.index)
}

impl Feed {
    /// `order` has the [`key`] of each job.
    pub(crate) fn new(
        mut invocation: Invocation,
        order: VecDeque<JobKey>,
        fail_fast: Option<Cancel>,
    ) -> Self {
        invocation.share_passes();
        let (ended_early, ready) = Default::default();
        Self {
            waiting: Some(invocation),
            running: None,
            order,
            ended_early,
            ready,
            fail_fast,
            conclusion: None,
        }
    }

    /// `before_start` is called just before the run starts. Gives `None` if the run has stopped
    /// without this cell.
    pub(crate) fn next_cell(&mut self, before_start: impl FnOnce()) -> Option<NextCell> {
        if let Some(invocation) = self.waiting.take() {
            before_start();
            self.running = Some(start(invocation, self.fail_fast.clone()));
        }
        while self.ready.cells.is_empty() {
            if let Some(pass) = self.ended_early.remove(self.order.front()?) {
                self.order.pop_front();
                self.ready = pass;
            } else {
                let (job, pass) = self.running.as_ref()?.passes.recv().ok()?;
                self.ended_early.insert(job, pass);
            }
        }
        let result = self.ready.cells.pop_front()?;
        let precedes_failed_cleanup = self.ready.cells.is_empty() && self.ready.only_cleanup_failed;
        Some(NextCell { result, precedes_failed_cleanup })
    }

    /// Waits for the app to stop, and for the results to be written.
    pub(crate) fn finish(&mut self) -> &Result<Conclusion, Error> {
        self.conclusion.get_or_insert_with(|| {
            let running = self.running.take().or_else(|| Some(start(self.waiting.take()?, None)));
            let ended = running.and_then(|running| running.thread.join().ok());
            ended.unwrap_or_else(|| Err(Error::new("the scheduler panicked")))
        })
    }
}

fn start(invocation: Invocation, fail_fast: Option<Cancel>) -> Running {
    let (sender, passes) = mpsc::channel();
    let on_event = move |event: &Event| {
        let Event::PassFinished(pass) = event else { return };
        let cleanup_failed = !pass.cleanup_failures.is_empty();
        let has_bad_cell = pass.cells.iter().any(|cell| cell.state.is_bad());
        if let Some(cancel) = &fail_fast
            && (cleanup_failed || has_bad_cell)
        {
            cancel.cancel();
        }
        let only_cleanup_failed = cleanup_failed && !has_bad_cell;
        let ended = EndedPass { cells: pass.cells.clone().into(), only_cleanup_failed };
        let _ = sender.send((key(&pass.job), ended));
    };
    Running { thread: thread::spawn(move || invocation.run(on_event)), passes }
}
