//! What surrounds the first call of a run: its settings, its hooks, its deadline and its result.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, Either, select};
use runbook_core::lock;
use runbook_core::secrets::Secrets;

use crate::cache::{CacheContext, FreshKeys, RecordingStore};
use crate::catalog::{Catalog, FoundUnit, unknown_name};
use crate::erased::ErasedUnit;
use crate::execute::catch_panic;
use crate::scope::{CallScope, RunState, TestedCases};
use crate::trajectory::CallNode;
use crate::{Cache, Call, CancellationToken, Error, ErrorKind, Part, Result, Status};

type Hook = dyn Fn(PathBuf) -> BoxFuture<'static, Result> + Send + Sync;

/// What the program around a run gives it.
#[derive(Default)]
pub struct Host {
    /// The package's folder.
    pub base: Option<PathBuf>,
    /// The run masks these too, and adds its own.
    pub secrets: Arc<Secrets>,
    /// As for [`Pipeline::run_until`](crate::Pipeline::run_until).
    pub cancellation: CancellationToken,
    /// Ends, with the reason, when the run is to be given up. The after-all hooks still run.
    pub deadline: Option<BoxFuture<'static, String>>,
}

impl Host {
    /// Where relative paths start.
    pub(crate) fn base_folder(&self) -> PathBuf {
        self.package().unwrap_or_default()
    }

    /// `None` in a program that neither Cargo nor the harness has started.
    fn package(&self) -> Option<PathBuf> {
        self.base.clone().or_else(|| variable("CARGO_MANIFEST_DIR"))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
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

/// What a pipeline sets for each of its runs.
#[derive(Clone, Default)]
pub(crate) struct RunSettings {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) cache: Option<Cache>,
    /// What the runs under this `cache` have recorded anew.
    pub(crate) fresh: FreshKeys,
    /// Whether the turns behind a failure stay recorded, as they must for a pass rate.
    pub(crate) keeps_failures: bool,
    pub(crate) listed: Vec<ErasedUnit>,
    /// Under the harness: where the cases that are tests were written.
    pub(crate) tested: Option<Arc<TestedCases>>,
    pub(crate) before: Vec<Arc<Hook>>,
    pub(crate) after: Vec<Arc<Hook>>,
}

impl RunSettings {
    pub(crate) fn without_hooks(&self) -> Self {
        Self { before: Vec::new(), after: Vec::new(), ..self.clone() }
    }

    fn named_folder(&self) -> Option<PathBuf> {
        self.folder.clone().or_else(|| variable("RUNBOOKS_RECORDINGS"))
    }

    /// The mode that the code has set, or else the environment.
    pub(crate) fn cache(&self, host: &Host) -> Result<Cache, Error> {
        // A program in production must neither store its users' data nor give them old answers.
        let has_a_place = self.named_folder().is_some() || host.package().is_some();
        let cache = match &self.cache {
            Some(cache) => cache.clone(),
            None => Cache::from_environment(if has_a_place { Cache::Record } else { Cache::Off })?,
        };
        if let Cache::From(unit) = &cache
            && !FoundUnit::exists(unit)
        {
            let why = format!("cannot record from that unit: {}", unknown_name(unit));
            return Err(ErrorKind::Usage.because(why));
        }
        Ok(cache)
    }

    /// One run: the before-all hooks, `call` as the root of the trajectory, and the after-all hooks.
    pub(crate) async fn run<'c, O>(
        &self,
        mut host: Host,
        name: &str,
        part: Part,
        call: impl FnOnce(CallScope) -> BoxFuture<'c, Result<O, Error>>,
    ) -> Run<O> {
        let deadline = host.deadline.take().unwrap_or(Box::pin(std::future::pending()));
        let cache = self.cache(&host);
        let run = self.start_state(host, cache.clone().unwrap_or(Cache::Replay));
        let scope = CallScope { run, node: CallNode::root(name, part) };

        let work = Box::pin(async {
            cache?;
            for hook in &self.before {
                run_hook(&**hook, "before_all", &scope).await?;
            }
            call(scope.clone()).await
        });
        let mut output = match select(work, deadline).await {
            Either::Left((output, _)) => output,
            Either::Right((why, _)) => Err(ErrorKind::Failed.because(why)),
        };
        if let Some(fatal) = lock(&scope.run.fatal).clone() {
            output = Err(fatal);
        }
        for hook in &self.after {
            let Err(error) = run_hook(&**hook, "after_all", &scope).await else { continue };
            output = Err(match output {
                Ok(_) => error,
                Err(first) => Error { message: format!("{}\n{error}", first.message), ..first },
            });
        }
        if output.is_err() && !self.keeps_failures {
            scope.run.cache.store.drop_rejected();
        }
        finish(&scope, output)
    }

    fn start_state(&self, host: Host, cache: Cache) -> Arc<RunState> {
        let base = host.base_folder();
        let fresh = match (&cache, &self.cache) {
            (Cache::From(_), Some(_)) => self.fresh.clone(),
            (Cache::From(_), None) => FreshKeys::of_process(),
            _ => FreshKeys::default(),
        };
        let catalog = Arc::new(Catalog::new(self.listed.clone()));
        Arc::new(RunState {
            cache: CacheContext {
                store: RecordingStore::new(
                    base.join(self.named_folder().unwrap_or("recordings".into())),
                    cache,
                    fresh,
                ),
                declared: Default::default(),
                samples: Default::default(),
                units: catalog.clone(),
                environment: host.secrets.credentials_in_environment(),
                secrets: host.secrets,
            },
            by_name: catalog,
            tested: self.tested.clone(),
            cancellation: host.cancellation,
            fatal: Mutex::default(),
        })
    }
}

async fn run_hook(hook: &Hook, name: &str, scope: &CallScope) -> Result<(), Error> {
    let folder = scope.run.cache.store.folder.clone();
    let done = catch_panic(async { hook(folder).await.map_err(|why| ErrorKind::Failed.wrap(why)) });
    done.await.map_err(|error| error.kind.because(format_args!("{name}: {error}")))
}

/// Masks the error and the trajectory, now that all of the run's secrets are known.
fn finish<O>(scope: &CallScope, output: Result<O, Error>) -> Run<O> {
    scope.run.cache.declared.find_in_tree(&scope.node, scope.secrets());
    let mut error = match output {
        Ok(_) => return Run { output, trajectory: scope.node.to_call(scope.secrets()) },
        Err(error) => scope.locate_error(error),
    };
    error.message = scope.secrets().mask(&error.message);
    let mut trajectory = scope.node.to_call(scope.secrets());
    if trajectory.status != Status::Cancelled {
        trajectory.status = Status::Failed;
        let arose_here = error.path == scope.node.path;
        trajectory.remark = if arose_here { Some(error.message.clone()) } else { None };
    }
    Run { output: Err(error), trajectory }
}
