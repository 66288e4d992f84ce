//! An entry point, and what surrounds each of its runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, Either, select};
use runbook_core::lock;
use runbook_core::secrets::Secrets;

use crate::cache::Store;
use crate::catalog::{Catalog, Erased, erase};
use crate::execute::{self};
use crate::scope::{Scope, Shared};
use crate::trajectory::Node;
use crate::{
    Cache, Call, CancellationToken, Config, Ctx, Data, Error, ErrorKind, Part, Result, Runner,
    Status, Unit,
};

type Hook = dyn Fn(PathBuf) -> BoxFuture<'static, Result> + Send + Sync;

/// Composes units by calling them. Each run gives an output and a trajectory.
#[must_use]
pub struct Pipeline<I, O, C = ()> {
    pub(crate) entry: Unit<I, O, C>,
    pub(crate) settings: Settings,
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    folder: Option<PathBuf>,
    cache: Option<Cache>,
    pub(crate) listed: Vec<Erased>,
    before: Vec<Arc<Hook>>,
    after: Vec<Arc<Hook>>,
}

impl Settings {
    pub(crate) fn without_hooks(&self) -> Self {
        Self { before: Vec::new(), after: Vec::new(), ..self.clone() }
    }

    pub(crate) fn cache(&self) -> Result<Cache, Error> {
        self.cache.clone().map_or_else(Cache::from_environment, Ok)?.checked()
    }
}

/// What the program around a run gives it.
#[derive(Default)]
pub struct Host {
    /// The package's folder.
    pub base: Option<PathBuf>,
    /// The run masks these too, and adds its own.
    pub secrets: Arc<Secrets>,
    /// As for [`Pipeline::run_until`].
    pub cancellation: CancellationToken,
    /// Ends, with the reason, when the run is to be given up. The after-all hooks still run.
    pub deadline: Option<BoxFuture<'static, String>>,
}

/// What came of running a pipeline.
#[derive(Debug)]
#[non_exhaustive]
#[must_use = "its output may be an error"]
pub struct Run<O> {
    /// The output, or the first error that no caller handled or may handle.
    pub output: Result<O, Error>,
    /// The tree of its calls.
    pub trajectory: Call,
}

impl<I: Data, O: Data> Pipeline<I, O> {
    /// `runner` takes the input and a `&`[`Ctx`]. It is never recorded itself.
    pub fn new<F>(name: &str, runner: F) -> Self
    where
        F: AsyncFnOnce(I, &Ctx) -> Result<O> + for<'a> Runner<'a, I, O, ()>,
    {
        Self::of(Unit::unplaced(name, (), runner))
    }
}

impl<I: Data, O: Data, C: Config> Pipeline<I, O, C> {
    /// A pipeline that is one call of `unit`.
    pub fn of(unit: Unit<I, O, C>) -> Self {
        Self::with(unit, Settings::default())
    }

    pub(crate) fn with(entry: Unit<I, O, C>, settings: Settings) -> Self {
        Self { entry, settings }
    }

    /// Lists a unit that [`unit!`](crate::unit!) cannot find, or one with another config. It can then
    /// be called by name, and its cases are tests.
    pub fn unit<In: Data, Out: Data, Own: Config>(mut self, unit: Unit<In, Out, Own>) -> Self {
        self.settings.listed.push(erase(unit));
        self
    }

    /// The folder of the recordings. Unless set, it is `RUNBOOKS_RECORDINGS` or else `recordings`.
    ///
    /// A relative path starts at the package's folder under Cargo, and else at the current one.
    pub fn recordings(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.folder = Some(folder.into());
        self
    }

    /// How to use the recordings, whatever the environment says.
    pub fn cache(mut self, cache: Cache) -> Self {
        self.settings.cache = Some(cache);
        self
    }

    /// Runs before each run, with the folder of the recordings. If it fails, no unit is called.
    pub fn before_all<Fut>(
        mut self,
        hook: impl FnOnce(PathBuf) -> Fut + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result> + Send + 'static,
    {
        self.settings.before.push(Arc::new(move |folder| Box::pin(hook.clone()(folder))));
        self
    }

    /// Runs after each run: also one that failed, panicked or was cancelled.
    pub fn after_all<Fut>(
        mut self,
        hook: impl FnOnce(PathBuf) -> Fut + Clone + Send + Sync + 'static,
    ) -> Self
    where
        Fut: Future<Output = Result> + Send + 'static,
    {
        self.settings.after.push(Arc::new(move |folder| Box::pin(hook.clone()(folder))));
        self
    }

    /// As [`Unit::check`].
    pub fn check(self, name: &str, holds: impl Fn(&O) -> bool + Send + Sync + 'static) -> Self {
        Self { entry: self.entry.check(name, holds), ..self }
    }

    /// As [`Unit::case`].
    #[track_caller]
    pub fn case(self, name: &str, input: I) -> Self
    where
        I: Clone,
    {
        Self { entry: self.entry.case(name, input), ..self }
    }

    /// As [`Unit::case_gives`].
    #[track_caller]
    pub fn case_gives(self, name: &str, input: I, expected: O) -> Self
    where
        I: Clone,
        O: PartialEq,
    {
        Self { entry: self.entry.case_gives(name, input, expected), ..self }
    }

    /// As [`Unit::outlier_threshold`].
    pub fn outlier_threshold(self, threshold: f64) -> Self {
        Self { entry: self.entry.outlier_threshold(threshold), ..self }
    }

    /// Runs it once.
    pub async fn run(&self, input: I) -> Run<O> {
        self.run_in(Host::default(), input).await
    }

    /// Like [`Pipeline::run`]. Once `cancellation` is cancelled, the run ends at the next start or end
    /// of a unit. Dropping the future ends it at once, but skips the after-all hooks.
    pub async fn run_until(&self, input: I, cancellation: &CancellationToken) -> Run<O> {
        self.run_in(Host { cancellation: cancellation.child_token(), ..Host::default() }, input)
            .await
    }

    #[doc(hidden)]
    pub async fn run_in(&self, host: Host, input: I) -> Run<O> {
        self.start(host, input, false).await
    }

    pub(crate) async fn start(&self, mut host: Host, input: I, is_under_test: bool) -> Run<O> {
        let Self { entry, settings } = self;
        let (deadline, cache) = (host.deadline.take(), settings.cache());
        let part = entry.source.map_or(Part::Pipeline, |_| Part::Unit(entry.kind));
        let run = settings.shared(host, cache.clone().unwrap_or(Cache::Replay));
        let scope = Scope { run, node: Node::root(&entry.name, part) };

        let work = Box::pin(async {
            cache?;
            for hook in &settings.before {
                run_hook(&**hook, "before_all", &scope).await?;
            }
            execute::run(scope.clone(), entry, input, entry.policy(is_under_test)).await
        });
        let mut output =
            match select(work, deadline.unwrap_or(Box::pin(std::future::pending()))).await {
                Either::Left((output, _)) => output,
                Either::Right((why, _)) => Err(ErrorKind::Failed.because(why)),
            };
        if let Some(fatal) = lock(&scope.run.fatal).clone() {
            output = Err(fatal);
        }
        for hook in &settings.after {
            output = match (output, run_hook(&**hook, "after_all", &scope).await) {
                (output, Ok(())) => output,
                (Ok(_), Err(error)) => Err(error),
                (Err(first), Err(then)) => {
                    Err(Error { message: format!("{}\n{then}", first.message), ..first })
                }
            };
        }
        let output = output.map_err(|error| {
            let error = scope.blame(error);
            Error { message: scope.run.secrets.mask(&error.message), ..error }
        });
        if output.is_err() {
            scope.run.store.drop_rejected();
        }
        let mut trajectory = scope.node.to_call(&scope.run.secrets);
        if let Err(error) = &output
            && trajectory.status != Status::Cancelled
        {
            trajectory.status = Status::Failed;
            trajectory.remark = (error.path == scope.node.path).then(|| error.message.clone());
        }
        Run { output, trajectory }
    }
}

impl Settings {
    fn shared(&self, host: Host, cache: Cache) -> Arc<Shared> {
        let variable =
            |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let base = host.base.or_else(|| variable("CARGO_MANIFEST_DIR")).unwrap_or_default();
        let folder = self.folder.clone().or_else(|| variable("RUNBOOKS_RECORDINGS"));
        let environment = host.secrets.credentials_in_environment();
        Arc::new(Shared {
            store: Store::new(base.join(folder.unwrap_or("recordings".into())), cache),
            catalog: Catalog::new(self.listed.clone()),
            secrets: host.secrets,
            environment,
            cancellation: host.cancellation,
            fatal: Mutex::default(),
        })
    }
}

async fn run_hook(hook: &Hook, name: &str, scope: &Scope) -> Result<(), Error> {
    let folder = scope.run.store.folder.clone();
    let done =
        execute::guarded(async { hook(folder).await.map_err(|why| ErrorKind::Failed.wrap(why)) });
    done.await.map_err(|error| error.kind.because(format_args!("{name}: {error}")))
}

impl<I: Data, O: Data, C: Config> Unit<I, O, C> {
    /// Runs it outside any pipeline, with its validators and checks. Nothing is replayed or recorded.
    pub async fn run(&self, input: I) -> Result<O, Error> {
        Pipeline::of(self.clone()).cache(Cache::Off).run(input).await.output
    }
}

impl<I, O, C> Clone for Pipeline<I, O, C> {
    fn clone(&self) -> Self {
        Self { entry: self.entry.clone(), settings: self.settings.clone() }
    }
}
