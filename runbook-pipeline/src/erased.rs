//! A unit without its type parameters, so that units of any types fit into one list.

use std::panic::Location;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;

use crate::identity::Identity;
use crate::json::{json_of, read_back};
use crate::scope::CallScope;
use crate::{Check, Config, Data, Error, ErrorKind, Part, Unit, execute};

/// A unit that takes and gives JSON.
#[derive(Clone)]
pub struct ErasedUnit(pub(crate) Arc<dyn AnyUnit>);

/// Hides the types of `unit`.
pub fn erase<I: Data, O: Data, C: Config>(unit: Unit<I, O, C>) -> ErasedUnit {
    ErasedUnit(Arc::new(unit))
}

/// One case of a unit, which needs only a run to take place in.
#[derive(Clone)]
pub(crate) struct ErasedCase {
    pub(crate) owner: Arc<str>,
    pub(crate) name: String,
    pub(crate) location: &'static Location<'static>,
    /// The unit as it was built. The same unit may be listed twice, with different configs.
    pub(crate) identity: Option<Identity>,
    pub(crate) part: Part,
    pub(crate) call: Arc<dyn Fn(CallScope) -> BoxFuture<'static, Result<(), Error>> + Send + Sync>,
}

pub(crate) trait AnyUnit: Send + Sync {
    fn name(&self) -> &str;
    fn source(&self) -> Option<&'static str>;
    fn identity(&self) -> Option<Identity>;
    fn call<'a>(&'a self, caller: &'a CallScope, input: Json)
    -> BoxFuture<'a, Result<Json, Error>>;
    /// What today's checks find in a recorded output. `None` unless they all pass.
    fn recheck<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Option<Vec<Check>>>;
    fn erased_cases(&self) -> Vec<ErasedCase>;
}

impl<I: Data, O: Data, C: Config> AnyUnit for Unit<I, O, C> {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Option<&'static str> {
        self.source
    }

    fn identity(&self) -> Option<Identity> {
        self.info().ok().map(|info| info.identity)
    }

    fn call<'a>(
        &'a self,
        caller: &'a CallScope,
        input: Json,
    ) -> BoxFuture<'a, Result<Json, Error>> {
        Box::pin(async move {
            let input = input.to().map_err(|why| {
                ErrorKind::InvalidInput
                    .because(format_args!("`{}` takes another input: {why}", self.name))
            })?;
            let output = execute::call(caller, self, input).await?;
            json_of(&output, "output")
        })
    }

    fn recheck<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Option<Vec<Check>>> {
        Box::pin(async {
            let checks = self.check_output(&read_back(output)?).await.ok()?;
            if checks.iter().all(|check| check.passed) { Some(checks) } else { None }
        })
    }

    fn erased_cases(&self) -> Vec<ErasedCase> {
        let mut cases = Vec::new();
        for case in self.cases.iter().cloned() {
            let mut unit = self.clone();
            unit.cases.clear();
            if let Some(expectation) = &case.expectation {
                unit.checks.push(expectation.clone());
            }
            cases.push(ErasedCase {
                owner: self.name.clone(),
                name: case.name.clone(),
                location: case.location,
                identity: self.identity(),
                part: self.root_part(),
                call: Arc::new(move |scope| {
                    let (unit, input) = (unit.clone(), (case.input)());
                    Box::pin(async move {
                        execute::run(scope, &unit, input, unit.policy_under_test()).await?;
                        Ok(())
                    })
                }),
            });
        }
        cases
    }
}
