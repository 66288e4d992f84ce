//! Hands the cells to libtest-mimic in the order that it asks, whichever pass ends first.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use runbook_format::{Error, RunbookId};

use crate::report::Collector;
use crate::results::CellResult;
use crate::run::{self, Job, PassResult, Run, Summary};

type JobKey = (RunbookId, usize);
type Scheduler = (JoinHandle<Result<Summary, Error>>, Receiver<PassResult>);

pub(super) struct Feed {
    run: Arc<Run>,
    /// They start with the first cell, after the plain tests.
    unstarted: Vec<Job>,
    scheduler: Option<Scheduler>,
    order: VecDeque<JobKey>,
    early: HashMap<JobKey, PassResult>,
    ready: VecDeque<CellResult>,
    pub(super) collector: Collector,
}

fn key(job: &Job) -> JobKey {
    (job.entry.runbook.id.clone(), job.pass)
}

impl Feed {
    pub(super) fn new(run: Arc<Run>, jobs: Vec<Job>, collector: Collector) -> Self {
        let order = jobs.iter().map(key).collect();
        Self {
            run,
            unstarted: jobs,
            scheduler: None,
            order,
            early: HashMap::new(),
            ready: VecDeque::new(),
            collector,
        }
    }

    /// `None` if the scheduler has stopped without it.
    pub(super) fn next_cell(&mut self) -> Option<CellResult> {
        let (_, results) = self.scheduler.get_or_insert_with(|| {
            let (run, jobs) = (self.run.clone(), std::mem::take(&mut self.unstarted));
            let (sender, results) = mpsc::channel();
            (
                thread::spawn(move || run::run(&run, jobs, |result| drop(sender.send(result)))),
                results,
            )
        });
        while self.ready.is_empty() {
            if let Some(result) = self.early.remove(self.order.front()?) {
                self.order.pop_front();
                self.ready.extend(result.cells.iter().cloned());
                self.collector.add(result);
            } else {
                let result = results.recv().ok()?;
                self.early.insert(key(&result.job), result);
            }
        }
        self.ready.pop_front()
    }

    /// Waits for the app to stop.
    pub(super) fn finish(&mut self) -> Result<(Collector, Summary), Error> {
        let summary = match self.scheduler.take() {
            Some((thread, _)) => {
                thread.join().map_err(|_| Error::new("the scheduler panicked"))??
            }
            None => Summary { interrupted: false },
        };
        Ok((std::mem::replace(&mut self.collector, Collector::new(&[])), summary))
    }
}
