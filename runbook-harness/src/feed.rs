//! Hands the cells to libtest-mimic in the order that it asks, whichever pass ends first.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use runbook_format::{Error, RunbookId};
use runbook_runner::results::CellResult;
use runbook_runner::{Conclusion, Event, Invocation, Job};

type JobKey = (RunbookId, usize);

pub(crate) struct Feed {
    /// It starts with the first cell, after the plain tests and the cases of pipelines.
    pub(crate) waiting: Option<Invocation>,
    running: Option<Running>,
    /// The passes whose cells have not been asked for yet.
    order: VecDeque<JobKey>,
    ended_early: HashMap<JobKey, Vec<CellResult>>,
    ready: VecDeque<CellResult>,
}

struct Running {
    thread: JoinHandle<Result<Conclusion, Error>>,
    passes: Receiver<(JobKey, Vec<CellResult>)>,
}

pub(crate) fn key(job: &Job) -> JobKey {
    (job.loaded.runbook.id.clone(), job.index)
}

impl Feed {
    /// `order` has the [`key`] of each job.
    pub(crate) fn new(invocation: Invocation, order: VecDeque<JobKey>) -> Self {
        let (ended_early, ready) = Default::default();
        Self { waiting: Some(invocation), running: None, order, ended_early, ready }
    }

    /// `before_start` is called just before the run starts. Gives `None` if the run has stopped
    /// without this cell.
    pub(crate) fn next_cell(&mut self, before_start: impl FnOnce()) -> Option<CellResult> {
        if let Some(invocation) = self.waiting.take() {
            before_start();
            self.running = Some(start(invocation));
        }
        while self.ready.is_empty() {
            if let Some(cells) = self.ended_early.remove(self.order.front()?) {
                self.order.pop_front();
                self.ready = cells.into();
            } else {
                let (job, cells) = self.running.as_ref()?.passes.recv().ok()?;
                self.ended_early.insert(job, cells);
            }
        }
        self.ready.pop_front()
    }

    /// Waits for the app to stop, and for the results to be written.
    pub(crate) fn finish(&mut self) -> Result<Conclusion, Error> {
        let running = self.running.take().or_else(|| self.waiting.take().map(start));
        let ended = running.and_then(|running| running.thread.join().ok());
        ended.unwrap_or_else(|| Err(Error::new("the scheduler panicked")))
    }
}

fn start(invocation: Invocation) -> Running {
    let (sender, passes) = mpsc::channel();
    let on_event = move |event: &Event| {
        if let Event::PassFinished(pass) = event {
            let _ = sender.send((key(&pass.job), pass.cells.clone()));
        }
    };
    Running { thread: thread::spawn(move || invocation.run(on_event)), passes }
}
