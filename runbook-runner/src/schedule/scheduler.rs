//! Decides when each pass may start.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use runbook_core::files::Lock;
use runbook_format::UpstreamMode;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::shared::Shared;
use super::task::{Progress, Task, Turn};
use crate::environment::Environment;
use crate::{Cancel, Error, Result};

const DEFAULT_JOBS: usize = 32;

/// What each pass of a batch is given.
struct Batch {
    shared: Arc<Shared>,
    cancel: Cancel,
    /// Why no pass can run, such as an app that did not start.
    obstacle: Option<Error>,
    /// More pages than it has permits would only wait for the processor, and run out of time.
    pages: Semaphore,
    /// The file through which serial passes keep out those of other processes.
    lock_file: Option<PathBuf>,
}

/// Starts the tasks in order, and reports each as it starts and ends.
pub(super) async fn run<T: Task>(
    shared: &Arc<Shared>,
    tasks: Vec<T>,
    cancel: &Cancel,
    obstacle: Option<Error>,
    on_progress: &mut dyn FnMut(Progress<'_, T>),
) -> Result<(), runbook_format::Error> {
    let environment = &shared.environment;
    let setting = environment.settings.jobs.or(environment.project.config.harness.jobs);
    let most_at_once = setting.map_or(DEFAULT_JOBS, NonZeroUsize::get);
    let batch = Arc::new(Batch {
        shared: shared.clone(),
        cancel: cancel.clone(),
        obstacle,
        pages: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from) * 2),
        lock_file: lock_file(environment)?,
    });
    let mut running = JoinSet::new();
    let mut tasks = tasks.into_iter().peekable();
    let mut is_one_alone = false;
    loop {
        environment.overload.set_passes_running(running.len());
        let has_room = |task: &T| {
            running.is_empty()
                || !is_one_alone && !is_serial(task, environment) && running.len() < most_at_once
        };
        if let Some(task) = tasks.next_if(has_room) {
            is_one_alone = is_serial(&task, environment);
            on_progress(Progress::Started(&task));
            running.spawn_local(Box::pin(run_task(batch.clone(), task)));
        } else if let Some(ended) = running.join_next().await {
            let result = ended.map_err(|error| {
                runbook_format::Error::new(format!(
                    "a pass ended with an internal error, which is a bug in Runbook: {error}"
                ))
            })?;
            on_progress(Progress::Finished(result));
        } else {
            return Ok(());
        }
    }
}

async fn run_task<T: Task>(batch: Arc<Batch>, task: T) -> T::Output {
    let _page = if task.job().loaded.is_ui() { batch.pages.acquire().await.ok() } else { None };
    let lock = batch.cancel.or(take_lock(&batch, &task)).await;
    let obstacle = batch.obstacle.as_ref().or(lock.as_ref().err()).cloned();
    task.run(Turn { shared: &batch.shared, cancel: &batch.cancel, obstacle }).await
}

async fn take_lock(batch: &Batch, task: &impl Task) -> Result<Option<Lock>> {
    let Some(file) = batch.lock_file.clone() else { return Ok(None) };
    let is_serial = is_serial(task, &batch.shared.environment);
    let take = if is_serial { Lock::exclusive } else { Lock::shared };
    Ok(Some(tokio::task::spawn_blocking(move || take(&file)).await??))
}

/// Whether nothing may run beside the task.
fn is_serial(task: &impl Task, environment: &Environment) -> bool {
    let job = task.job();
    let is_mocked = job.loaded.upstream() == UpstreamMode::Mocked;
    let shares_upstreams = environment.app.shared_upstreams.get().is_some();
    task.runs_alone()
        || job.loaded.scheduling.serial
        || is_mocked && !environment.app.has_mock_for_each_pass()
        || shares_upstreams && job.script().mentions_an_upstream()
}

/// `None` where no runbook of the project can be serial, which saves a lock for each pass.
fn lock_file(environment: &Environment) -> std::io::Result<Option<PathBuf>> {
    let config = &environment.project.config;
    let has_serial = config.harness.runbooks.values().any(|scheduling| scheduling.serial)
        || config.upstream.is_some() && !environment.app.has_mock_for_each_pass();
    if has_serial { Ok(Some(environment.project.scratch()?.join("serial.lock"))) } else { Ok(None) }
}
