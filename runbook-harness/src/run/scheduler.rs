//! Runs passes side by side, on one thread that runs no code of the user's.

use std::rc::Rc;
use std::sync::Arc;

use runbook_core::files::Lock;
use runbook_format::{Error, UpstreamMode};
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, LocalSet};

use super::app::Place;
use super::{Job, PassResult, Run, pass};

/// How a run ended, apart from its cells.
pub struct Summary {
    /// By Ctrl-C or SIGTERM. The cells that had not ended are blocked.
    pub interrupted: bool,
}

/// Starts the jobs in order, and hands over each result as its pass ends.
pub fn run(
    run: &Arc<Run>,
    jobs: Vec<Job>,
    mut report: impl FnMut(PassResult),
) -> Result<Summary, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = LocalSet::new().block_on(&runtime, async {
        let mut signals = Signals::new()?;
        let watcher = run.clone();
        tokio::task::spawn_local(async move {
            signals.next().await;
            eprintln!("\ninterrupted: running Cleanup; press Ctrl-C again to skip it");
            watcher.interrupt();
            signals.next().await;
            std::process::exit(130);
        });
        // An app learns where its API is when it starts, so a command starts once for each.
        let (mocked, live): (Vec<_>, Vec<_>) =
            jobs.into_iter().partition(|job| job.entry.is_mocked());
        for (mode, jobs) in [(UpstreamMode::Live, live), (UpstreamMode::Mocked, mocked)] {
            if !jobs.is_empty() {
                schedule(run, mode, jobs, &mut report).await?;
            }
        }
        Ok(())
    });
    run.chromium.stop();
    runtime.shutdown_background();
    done.map(|()| Summary { interrupted: run.is_interrupted() })
}

async fn schedule(
    run: &Arc<Run>,
    mode: UpstreamMode,
    jobs: Vec<Job>,
    mut report: impl FnMut(PassResult),
) -> Result<(), Error> {
    let app =
        Rc::new(run.unless_interrupted(run.app.start(&run.project, &run.variables, mode)).await);
    // Passes that share an app also share its mock.
    let own_mocks = matches!(run.app.place, Place::InProcess) && run.app.ui_url.is_none();
    let is_serial = |job: &Job| job.entry.scheduling.serial || job.entry.is_mocked() && !own_mocks;
    // More pages than this only wait for the processor, and run out of time.
    let pages =
        Rc::new(Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from) * 2));
    // Other processes take part only where some runbook asks for it.
    let has_serial =
        run.project.config.harness.runbooks.values().any(|scheduling| scheduling.serial)
            || run.project.config.upstream.is_some() && !own_mocks;
    let lock_file = has_serial
        .then(|| run.project.scratch())
        .transpose()?
        .map(|folder| folder.join("serial.lock"));
    let mut running = JoinSet::new();
    let mut jobs = jobs.into_iter().peekable();
    let mut alone = false;
    loop {
        let has_room =
            |job: &Job| running.is_empty() || !alone && !is_serial(job) && running.len() < run.jobs;
        if let Some(job) = jobs.next_if(has_room) {
            alone = is_serial(&job);
            let take = if alone { Lock::exclusive } else { Lock::shared };
            let pages = job.entry.is_ui().then(|| pages.clone());
            let (run, app, lock_file) = (run.clone(), app.clone(), lock_file.clone());
            running.spawn_local(async move {
                let _turn = match &pages {
                    Some(pages) => pages.acquire().await.ok(),
                    None => None,
                };
                let lock = run.unless_interrupted(async {
                    let Some(file) = lock_file else { return Ok(None) };
                    Ok(Some(tokio::task::spawn_blocking(move || take(&file)).await??))
                });
                let lock = lock.await;
                pass::run(&run, job, (*app).as_ref().err().or(lock.as_ref().err())).await
            });
        } else if let Some(ended) = running.join_next().await {
            report(ended.map_err(|error| {
                Error::new(format!("a pass ended in a fault of the harness: {error}"))
            })?);
        } else {
            return Ok(());
        }
    }
}

/// Ctrl-C, and the SIGTERM with which nextest and CI services end a test.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
