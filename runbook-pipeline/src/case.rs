//! Cases, ready to run as tests.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::catalog::FoundUnit;
use crate::erased::{AnyUnit, ErasedCase, Inputs};
use crate::run::{Host, RunSettings};
use crate::{Cache, Config, Ctx, Data, Pipeline, Run, Unit};

/// A named input of a unit or a pipeline. It always runs that one's code; the calls inside replay.
#[derive(Clone)]
pub struct Case {
    definition: ErasedCase,
    settings: RunSettings,
}

impl Case {
    fn all_of(unit: &dyn AnyUnit, settings: &RunSettings) -> Vec<Self> {
        let case = |definition| Self { definition, settings: settings.clone() };
        unit.erased_cases().into_iter().map(case).collect()
    }

    /// The name of its unit or pipeline.
    pub fn owner(&self) -> &str {
        &self.definition.owner
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Whether both come from the same `.case(…)` in the source, whatever their units' configs.
    fn is_written_as(&self, other: &Self) -> bool {
        self.owner() == other.owner()
            && self.name() == other.name()
            && self.definition.location == other.definition.location
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.is_written_as(other) && self.definition.identity == other.definition.identity
    }

    /// It has passed if the run's output is `Ok`.
    pub async fn run(&self) -> Run<()> {
        self.run_in(Host::default()).await
    }

    /// Like [`Case::run`], inside a program such as the harness.
    #[doc(hidden)]
    pub fn run_in(&self, host: Host) -> BoxFuture<'static, Run<()>> {
        let Self { definition, settings } = self.clone();
        Box::pin(async move {
            let ErasedCase { owner, part, inputs, .. } = definition;
            match inputs {
                Inputs::One(call) => {
                    settings.run(host, &owner, part, move |scope| call(scope)).await
                }
                Inputs::File(file, read_row) => {
                    crate::case_file::run(settings, host, (&owner, part), &file, &read_row).await
                }
            }
        })
    }
}

impl<I: Data, O: Data, C: Config> Unit<I, O, C> {
    /// Its cases, for a test of your own.
    pub fn cases(&self) -> Vec<Case> {
        Case::all_of(self, &RunSettings::default())
    }
}

impl<I: Data, O: Data, C: Config> Pipeline<I, O, C> {
    /// Its own cases and those of the units that it lists, for a test of your own.
    pub fn cases(&self) -> Vec<Case> {
        let mut cases = Case::all_of(&self.entry, &self.settings);
        let unit_settings = self.settings.without_hooks();
        for unit in &self.settings.listed {
            cases.extend(Case::all_of(&*unit.0, &unit_settings));
        }
        cases
    }
}

/// The cases of a test target: those of its pipelines, and of every unit that is listed or found.
#[derive(Default)]
pub struct Suite {
    cases: Vec<Case>,
    /// The first pipeline's settings, which the units that no pipeline lists run with.
    settings: Option<RunSettings>,
}

impl Suite {
    /// Takes the cases of `pipeline` and of the units that it lists.
    pub fn add<I: Data, O: Data, C: Config>(&mut self, pipeline: &Pipeline<I, O, C>) {
        for case in pipeline.cases() {
            if !self.cases.iter().any(|taken| taken.is_same_as(&case)) {
                self.cases.push(case);
            }
        }
        self.settings.get_or_insert_with(|| pipeline.settings.without_hooks());
    }

    /// The cases that were added and those of the units that were found, sorted by owner.
    pub fn into_cases(mut self) -> Vec<Case> {
        let settings = self.settings.unwrap_or_default();
        let mut found_cases = Vec::new();
        for found in FoundUnit::all() {
            match found.build() {
                Ok(Some(unit)) => found_cases.extend(Case::all_of(&*unit.0, &settings)),
                Ok(None) => {}
                Err(why) => found_cases.extend(failing_case(found.site.name, why)),
            }
        }
        // A unit that is listed with another config has these cases already.
        found_cases.retain(|case| !self.cases.iter().any(|listed| listed.is_written_as(case)));
        self.cases.extend(found_cases);
        let tested = Arc::new(self.cases.iter().map(|case| case.definition.location).collect());
        for case in &mut self.cases {
            case.settings.tested = Some(Arc::clone(&tested));
        }
        self.cases.sort_by(|a, b| a.owner().cmp(b.owner()));
        self.cases
    }
}

/// One case that fails, in place of those of a unit whose function panics.
fn failing_case(name: &str, why: String) -> Vec<Case> {
    let failing = Pipeline::new(name, async move |(): (), _cx: &Ctx| Err::<(), _>(why.into()));
    failing.cache(Cache::Off).case("it can be built", ()).cases()
}
