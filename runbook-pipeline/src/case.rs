//! Cases, ready to run as tests.

use std::panic::Location;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::cache::Identity;
use crate::catalog::Site;
use crate::pipeline::{Host, Settings};
use crate::{Cache, Config, Ctx, Data, Pipeline, Run, Unit};

/// A named input of a unit or a pipeline. It always runs that one's code; the calls inside replay.
#[derive(Clone)]
pub struct Case {
    owner: Arc<str>,
    name: String,
    /// Where it was written, and the unit as it was built. The same unit may be listed twice.
    origin: (&'static Location<'static>, Option<Identity>),
    start: Arc<dyn Fn(Host) -> BoxFuture<'static, Run<()>> + Send + Sync>,
}

impl Case {
    /// The name of its unit or pipeline.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.owner, &self.name, self.origin.0) == (&other.owner, &other.name, other.origin.0)
    }

    /// It has passed if the run's output is `Ok`.
    pub async fn run(&self) -> Run<()> {
        self.run_in(Host::default()).await
    }

    #[doc(hidden)]
    pub fn run_in(&self, host: Host) -> BoxFuture<'static, Run<()>> {
        (self.start)(host)
    }
}

impl<I: Data, O: Data, C: Config> Unit<I, O, C> {
    /// Its cases, for a test of your own.
    pub fn cases(&self) -> Vec<Case> {
        Pipeline::of(self.clone()).cases()
    }
}

impl<I: Data, O: Data, C: Config> Pipeline<I, O, C> {
    /// Its own cases and those of the units that it lists, for a test of your own.
    pub fn cases(&self) -> Vec<Case> {
        let listed = self.settings.listed.iter().flat_map(|unit| unit.0.cases(&self.settings));
        self.own_cases().into_iter().chain(listed).collect()
    }

    pub(crate) fn own_cases(&self) -> Vec<Case> {
        let case = |example: &Arc<crate::unit::Example<I, O>>| {
            let (mut pipeline, example) = (self.clone(), example.clone());
            pipeline.entry.cases.clear();
            pipeline.entry.checks.extend(example.expectation.clone());
            Case {
                owner: self.entry.name.clone(),
                name: example.name.clone(),
                origin: (example.place, self.entry.maker().ok().map(|maker| maker.identity)),
                start: Arc::new(move |host| {
                    let (pipeline, input) = (pipeline.clone(), (example.input)());
                    Box::pin(async move {
                        let Run { output, trajectory } = pipeline.start(host, input, true).await;
                        Run { output: output.map(drop), trajectory }
                    })
                }),
            }
        };
        self.entry.cases.iter().map(case).collect()
    }
}

/// The cases of a test target: those of its pipelines, and of every unit that is listed or found.
#[derive(Default)]
pub struct Suite {
    cases: Vec<Case>,
    /// Those of the first pipeline, for the units that none lists.
    settings: Option<Settings>,
}

impl Suite {
    /// Takes the cases of `pipeline` and of the units that it lists.
    pub fn add<I: Data, O: Data, C: Config>(&mut self, pipeline: &Pipeline<I, O, C>) {
        for case in pipeline.cases() {
            if !self.cases.iter().any(|own| own.is_like(&case) && own.origin == case.origin) {
                self.cases.push(case);
            }
        }
        self.settings.get_or_insert_with(|| pipeline.settings.clone());
    }

    /// Those, and the cases of the units that were found, by owner.
    pub fn into_cases(mut self) -> Vec<Case> {
        let (settings, listed) = (self.settings.unwrap_or_default(), self.cases.len());
        for site in Site::all() {
            let mut found = match site.unit() {
                Ok(unit) => unit.map(|unit| unit.0.cases(&settings)).unwrap_or_default(),
                Err(why) => unbuilt(site.name, why),
            };
            // A unit that is listed with another config has these cases already.
            found.retain(|case| !self.cases[..listed].iter().any(|own| own.is_like(case)));
            self.cases.extend(found);
        }
        self.cases.sort_by(|a, b| a.owner.cmp(&b.owner));
        self.cases
    }
}

/// One case that fails, in place of those of a unit whose function panics.
fn unbuilt(name: &str, why: String) -> Vec<Case> {
    let failing = Pipeline::new(name, async move |(): (), _cx: &Ctx| Err::<(), _>(why.into()));
    failing.cache(Cache::Off).case("it can be built", ()).cases()
}
