//! Cases, ready to run as tests.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;

use crate::catalog::{Erased, Site};
use crate::pipeline::{Host, Settings};
use crate::{Data, Pipeline, Run, Unit};

/// A named input of a unit or a pipeline. It always runs that one's code; the calls inside replay.
#[derive(Clone)]
pub struct Case {
    owner: Arc<str>,
    name: String,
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

    /// It has passed if the run's output is `Ok`.
    pub async fn run(&self) -> Run<()> {
        self.run_in(Host::default()).await
    }

    #[doc(hidden)]
    pub fn run_in(&self, host: Host) -> BoxFuture<'static, Run<()>> {
        (self.start)(host)
    }
}

impl<I: Data, O: Data, C: Serialize + Send + Sync + 'static> Unit<I, O, C> {
    /// Its cases, for a test of your own.
    pub fn cases(&self) -> Vec<Case> {
        Pipeline::of(self.clone()).cases()
    }
}

impl<I: Data, O: Data, C: Serialize + Send + Sync + 'static> Pipeline<I, O, C> {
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
    /// The sources of the units whose cases are there.
    taken: Vec<Option<&'static str>>,
    /// Those of the first pipeline, for the units that none lists.
    settings: Option<Settings>,
}

impl Suite {
    /// Takes the cases of `pipeline` and of the units that it lists.
    pub fn add<I: Data, O: Data, C: Serialize + Send + Sync + 'static>(
        &mut self,
        pipeline: &Pipeline<I, O, C>,
    ) {
        self.cases.extend(pipeline.own_cases());
        self.taken.push(pipeline.entry.source);
        self.add_units(pipeline.settings.listed.clone(), &pipeline.settings);
        self.settings.get_or_insert_with(|| pipeline.settings.clone());
    }

    fn add_units(&mut self, units: Vec<Erased>, settings: &Settings) {
        for unit in units {
            if !self.taken.contains(&unit.0.source()) {
                self.taken.push(unit.0.source());
                self.cases.extend(unit.0.cases(settings));
            }
        }
    }

    /// Those, and the cases of the units that were found, by owner.
    pub fn into_cases(mut self) -> Vec<Case> {
        let settings = self.settings.take().unwrap_or_default();
        self.add_units(Site::all().filter_map(Site::unit).collect(), &settings);
        self.cases.sort_by(|a, b| a.owner.cmp(&b.owner));
        self.cases
    }
}
