//! A unit without its type parameters, so that units of any types fit into one list.

use std::panic::Location;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;

use crate::identity::Identity;
use crate::json::{json_of, read_back};
use crate::scope::CallScope;
use crate::unit::CaseFile;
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
    pub(crate) inputs: Inputs,
}

/// Runs a unit on one input, as a test.
pub(crate) type CaseCall =
    Arc<dyn Fn(CallScope) -> BoxFuture<'static, Result<(), Error>> + Send + Sync>;

/// Makes the call for an input and an expected output. The error says why the unit cannot take them.
pub(crate) type ReadRow =
    Arc<dyn Fn(&Json, Option<&Json>) -> Result<CaseCall, String> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum Inputs {
    One(CaseCall),
    File(CaseFile, ReadRow),
}

pub(crate) trait AnyUnit: Send + Sync {
    fn name(&self) -> &str;
    fn file_digest(&self) -> Option<&'static str>;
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

    fn file_digest(&self) -> Option<&'static str> {
        self.site.map(|site| site.file_digest)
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
                inputs: Inputs::One(Arc::new(move |scope| {
                    let (unit, input) = (unit.clone(), (case.input)());
                    Box::pin(async move {
                        execute::run(scope, &unit, input, unit.policy_under_test()).await?;
                        Ok(())
                    })
                })),
            });
        }
        for file in &self.case_files {
            let unit = self.clone();
            let read_row: ReadRow =
                Arc::new(move |input, expected| row_call(unit.clone(), input, expected));
            cases.push(ErasedCase {
                owner: self.name.clone(),
                name: file.path.display().to_string(),
                location: file.location,
                identity: self.identity(),
                part: self.root_part(),
                inputs: Inputs::File(file.clone(), read_row),
            });
        }
        cases
    }
}

fn row_call<I: Data, O: Data, C: Config>(
    mut unit: Unit<I, O, C>,
    input: &Json,
    expected: Option<&Json>,
) -> Result<CaseCall, String> {
    input.to::<I>().map_err(|why| format!("`input` does not fit `{}`: {why}", unit.name))?;
    if let Some(expected) = expected {
        let typed: O = expected
            .to()
            .map_err(|why| format!("`expected` does not fit `{}`: {why}", unit.name))?;
        let expected = json_of(&typed, "output").map_err(|why| why.to_string())?;
        unit = unit.checks(move |output| {
            let is_same = Json::of(output).is_ok_and(|json| json == expected);
            [Check::new("the output is as expected", is_same)
                .reason(format!("expected {expected:?}"))]
        });
    }
    let input = input.clone();
    Ok(Arc::new(move |scope| {
        let (unit, input) = (unit.clone(), input.to::<I>());
        Box::pin(async move {
            let input = input.map_err(|why| ErrorKind::Usage.because(why))?;
            execute::run(scope, &unit, input, unit.policy_under_test()).await?;
            Ok(())
        })
    }))
}
