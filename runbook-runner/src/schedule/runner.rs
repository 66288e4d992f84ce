//! The runner: runs a selection as often as it is asked to, and keeps the app up in between.

use std::sync::Arc;

use runbook_format::{Error, Project, UpstreamMode};
use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use super::scheduler;
use super::shared::Shared;
use super::task::{Progress, Task};
use crate::app::AppProcess;
use crate::environment::Environment;
use crate::event::Event;
use crate::selection::{Selection, warnings_before_run};
use crate::set_up::SetUp;
use crate::{Cancel, Harness, Settings};

/// Runs runbooks. The app's command and the browser start when a run first needs them, and stop
/// when the runner is dropped.
pub struct Runner {
    shared: Arc<Shared>,
    app: RunningApp,
    set_up: SetUp,
    /// `None` only while the runner is dropped.
    runtime: Option<Runtime>,
}

/// The app's command while it runs, with the API that it was told to call.
#[derive(Default)]
struct RunningApp(Option<(AppProcess, UpstreamMode)>);

impl Runner {
    /// Settles where the app is, how accounts sign in, and the values of names. It starts nothing.
    pub fn new(project: Project, harness: Harness, settings: Settings) -> Result<Self, Error> {
        let environment = Arc::new(Environment::new(project, &harness.overrides, settings)?);
        let set_up = SetUp::new(harness.set_up.clone());
        let shared = Shared { environment, harness: Arc::new(harness), chromium: Arc::default() };
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            shared: Arc::new(shared),
            app: RunningApp::default(),
            set_up,
            runtime: Some(runtime),
        })
    }

    /// What a user should know before `selection` runs.
    pub fn warnings(&self, selection: &Selection) -> Vec<String> {
        let Shared { environment, harness, .. } = &*self.shared;
        let runbooks = selection.runbooks().iter();
        runbooks.flat_map(|loaded| warnings_before_run(loaded, environment, harness)).collect()
    }

    /// Runs the selected passes, and returns when each has cleaned up. It writes no results.
    ///
    /// A cell that fails is an event. An error means that the run itself could not go on.
    pub fn run(
        &mut self,
        selection: Selection,
        cancel: &Cancel,
        mut on_event: impl FnMut(Event),
    ) -> Result<(), Error> {
        self.run_with(selection, cancel, &mut on_event)
    }

    /// Not generic, so that it is compiled here and once, and not by each caller.
    fn run_with(
        &mut self,
        selection: Selection,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(Event),
    ) -> Result<(), Error> {
        let jobs = selection.jobs;
        let cells = jobs.iter().map(|job| job.selected.len()).sum();
        on_event(Event::RunStarted { passes: jobs.len(), cells });
        let environment = &self.shared.environment;
        environment.app.client.start_run();
        environment.services.start_run();
        environment.overload.start_run();
        environment.known_accounts.forget();
        self.shared.chromium.start_run();
        self.run_tasks(jobs, cancel, &mut |progress| {
            on_event(match progress {
                Progress::AppStarted { base_url } => Event::AppStarted { base_url },
                Progress::Started(job) => Event::PassStarted(job.clone()),
                Progress::Finished(result) => Event::PassFinished(result),
            });
        })?;
        on_event(Event::RunFinished { cancelled: cancel.is_cancelled() });
        Ok(())
    }

    /// Starts the app if need be, and gives each task its turn.
    pub(crate) fn run_tasks<T: Task>(
        &mut self,
        tasks: Vec<T>,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress<'_, T>),
    ) -> Result<(), Error> {
        let Self { shared, app, set_up, runtime: Some(runtime) } = self else { return Ok(()) };
        // An app learns where its API is when it starts, so a command starts once for each.
        let (live, mocked): (Vec<_>, Vec<_>) =
            tasks.into_iter().partition(|task| task.job().loaded.upstream() == UpstreamMode::Live);
        for (mode, tasks) in [(UpstreamMode::Live, live), (UpstreamMode::Mocked, mocked)] {
            if tasks.is_empty() {
                continue;
            }
            LocalSet::new().block_on(runtime, async {
                let start = async {
                    set_up.ensure(&shared.environment).await?;
                    let mut on_start = |base_url| on_progress(Progress::AppStarted { base_url });
                    app.start(&shared.environment, mode, &mut on_start).await
                };
                let started = cancel.or(start).await;
                scheduler::run(shared, tasks, cancel, started.err(), on_progress).await
            })?;
        }
        Ok(())
    }

    /// The document in `harness.openapi`. If the app serves it, its command is started for that.
    #[cfg(feature = "openapi")]
    pub fn openapi(&mut self) -> Result<Option<Arc<runbook_openapi::Document>>, Error> {
        let Self { shared, app, runtime: Some(runtime), .. } = self else { return Ok(None) };
        let environment = &shared.environment;
        let Some(contract) = &environment.contract else { return Ok(None) };
        if contract.document().is_none() {
            let loaded = LocalSet::new().block_on(runtime, async {
                app.start(environment, UpstreamMode::Live, &mut |_| {}).await?;
                contract.load(&environment.app, environment.app.base_url()?).await
            });
            loaded.map_err(|error| Error::new(environment.secrets.mask(&error.to_string())))?;
        }
        Ok(contract.document().cloned())
    }

    /// Stops the app's command, and tears the run's set-up down. Gives what failed, masked.
    pub fn finish(&mut self, cancel: &Cancel) -> Vec<String> {
        self.app.0 = None;
        let Some(runtime) = &self.runtime else { return Vec::new() };
        runtime.block_on(self.set_up.finish(&self.shared.environment, cancel))
    }

    /// For a process with [`Settings::keeper_for`]: keeps the run's set-up for the binary's `tests`.
    /// Gives the failures of a teardown that no test was left to report.
    #[cfg(unix)]
    pub fn keep_set_up(self, tests: usize, cancel: &Cancel) -> Result<Vec<String>, Error> {
        let (Some(runtime), Some(function)) = (&self.runtime, self.shared.harness.set_up.clone())
        else {
            return Ok(Vec::new());
        };
        runtime.block_on(crate::set_up::keep_set_up(
            function,
            &self.shared.environment,
            tests,
            cancel,
        ))
    }

    pub(crate) fn environment(&self) -> &Arc<Environment> {
        &self.shared.environment
    }
}

impl RunningApp {
    /// Starts the app if it is a command, unless it runs for `mode` already.
    async fn start(
        &mut self,
        environment: &Environment,
        mode: UpstreamMode,
        on_start: &mut dyn FnMut(String),
    ) -> crate::Result {
        if let Some((process, running_mode)) = &mut self.0
            && *running_mode == mode
            && process.is_running()
        {
            return Ok(());
        }
        // The old one must give up its port first.
        self.0 = None;
        let Environment { app, project, variables, values, .. } = environment;
        if let Some(process) = app.start(project, variables, values, mode).await? {
            self.0 = Some((process, mode));
            on_start(app.base_url()?.as_str().to_owned());
        }
        Ok(())
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.app.0 = None;
        self.shared.chromium.stop();
        // A cancelled pass may leave a thread that waits for a lock, and a plain drop would too.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
        if let Some(upstreams) = self.shared.environment.app.shared_upstreams.get() {
            upstreams.end_turn();
        }
    }
}
