//! An entry point, and the methods that set it up and run it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::erased::erase;
use crate::run::{Host, Run, RunSettings};
use crate::{Cache, CancellationToken, Config, Ctx, Data, Error, Result, Runner, Unit, execute};

/// Composes units by calling them. Each run gives an output and a trajectory.
#[must_use]
pub struct Pipeline<I, O, C = ()> {
    pub(crate) entry: Unit<I, O, C>,
    pub(crate) settings: RunSettings,
}

impl<I: Data, O: Data> Pipeline<I, O> {
    /// `runner` takes the input and a `&`[`Ctx`]. It is never recorded itself.
    pub fn new<F>(name: &str, runner: F) -> Self
    where
        F: AsyncFnOnce(I, &Ctx) -> Result<O> + for<'a> Runner<'a, I, O, ()>,
    {
        Self::of(Unit::without_source(name, (), runner))
    }
}

impl<I: Data, O: Data, C: Config> Pipeline<I, O, C> {
    /// A pipeline that is one call of `unit`.
    pub fn of(unit: Unit<I, O, C>) -> Self {
        Self { entry: unit, settings: RunSettings::default() }
    }

    /// Lists a unit that [`unit!`](crate::unit!) cannot find, or one with another config. It can then
    /// be called by name, and its cases are tests.
    pub fn unit<In: Data, Out: Data, UnitConfig: Config>(
        mut self,
        unit: Unit<In, Out, UnitConfig>,
    ) -> Self {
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
        self.settings.fresh = Default::default();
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

    /// As [`Unit::cases_from`].
    #[track_caller]
    pub fn cases_from(self, path: impl Into<PathBuf>, pass_rate: f64) -> Self {
        Self { entry: self.entry.cases_from(path, pass_rate), ..self }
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

    /// Like [`Pipeline::run`], inside a program such as the harness.
    #[doc(hidden)]
    pub async fn run_in(&self, host: Host, input: I) -> Run<O> {
        let entry = &self.entry;
        let call = |scope| execute::run(scope, entry, input, entry.policy());
        self.settings.run(host, &entry.name, entry.root_part(), call).await
    }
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
