//! One call from start to end: validate, replay or run, check, record.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::lock;
use serde::Serialize;

use crate::cache::{CacheEntry, CachePolicy};
use crate::error::panicked;
use crate::json::{json_of, must_read_back, read_back};
use crate::scope::CallScope;
use crate::site::is_file_name;
use crate::{Check, Config, Ctx, Data, Error, ErrorKind, Part, Result, Status, Unit};

/// Calls nested deeper are taken for a unit that calls itself without end.
const MAX_DEPTH: usize = 32;

impl CallScope {
    fn check_may_continue(&self) -> Result<(), Error> {
        if self.run.cancellation.is_cancelled() {
            return Err(ErrorKind::Cancelled.because("the run was cancelled"));
        }
        if self.node.depth > MAX_DEPTH {
            return Err(
                ErrorKind::Usage.because(format_args!("calls nest more than {MAX_DEPTH} deep"))
            );
        }
        // The run has failed, and another call could only cost money.
        lock(&self.run.fatal).clone().map_or(Ok(()), Err)
    }

    /// Awaits `work`, and writes how it ended into the trajectory. Pass it boxed, or a debug build
    /// copies the future into each stack frame, at every level of nesting.
    async fn run_to_end<O>(
        &self,
        work: impl Future<Output = Result<O, Error>>,
    ) -> Result<O, Error> {
        let result = catch_panic(async {
            self.check_may_continue()?;
            work.await
        })
        .await;
        let result = result.map_err(|error| self.locate_error(error));
        let status = match &result {
            Ok(_) => Status::Passed,
            Err(error) if error.kind == ErrorKind::Cancelled => Status::Cancelled,
            Err(_) => Status::Failed,
        };
        let error_here = result.as_ref().err().filter(|error| error.path == self.node.path);
        let cache = &self.run.cache;
        match error_here.map(|error| error.kind) {
            Some(ErrorKind::InvalidOutput | ErrorKind::Check) => {
                cache.store.reject_turns(&self.node, usize::MAX)
            }
            // The code got past its earlier turns, so only the last can be what it could not read.
            Some(ErrorKind::Failed) => cache.store.reject_turns(&self.node, 1),
            _ => {}
        }
        if result.is_err()
            && let Some(sample) = self.node.state().sample
        {
            cache.samples.release(sample);
        }
        self.node.end(status, error_here.map(|error| error.message.clone()));
        result
    }

    /// A reader takes each case for a test, but only those of units that are found or listed run.
    fn refuse_untested_cases<I, O, C>(&self, unit: &Unit<I, O, C>) -> Result<(), Error> {
        let Some(tested) = &self.run.tested else { return Ok(()) };
        let files = unit.case_files.iter().map(|file| file.location);
        let mut cases = unit.cases.iter().map(|case| case.location).chain(files);
        match cases.find(|location| !tested.contains(location)) {
            None => Ok(()),
            Some(location) => Err(ErrorKind::Usage.because(format_args!(
                "no test runs its case at {location}\n\
                 help: list the unit, as it is built here, with `Pipeline::unit`"
            ))),
        }
    }

    /// Puts `checks` into the trajectory, and fails if one of them has.
    fn note_checks(&self, checks: Vec<Check>) -> Result<(), Error> {
        let mut failed = Vec::new();
        for check in checks.iter().filter(|check| !check.passed) {
            failed.push(check.masked(self.secrets()).to_string());
        }
        self.node.state().checks = checks;
        if failed.is_empty() { Ok(()) } else { Err(ErrorKind::Check.because(failed.join("\n"))) }
    }

    fn note_output<O: Serialize>(&self, output: &O) -> Result<Json, Error> {
        let json = json_of(output, "output")?;
        self.secrets().find_in_json(json.node());
        self.run.cache.declared.find_in_json(&json, self.secrets());
        self.node.state().output = Some(json.clone());
        Ok(json)
    }

    /// Replays a unit or a turn, or else awaits `produce` and records its output.
    async fn replay_or_run<O: Data>(
        &self,
        mut entry: CacheEntry<'_>,
        produce: impl Future<Output = Result<O>>,
        unit: Option<&dyn CheckOutput<O>>,
    ) -> Result<O, Error> {
        let checked = async |output: O| {
            let json = self.note_output(&output)?;
            if let Some(unit) = unit {
                self.note_checks(unit.check_output(&output).await?)?;
            }
            Ok::<_, Error>((output, json))
        };
        if let Some(output) = entry.replay(&|json| read_back::<O>(json).is_some()).await? {
            return Ok(checked(must_read_back(&output)?).await?.0);
        }
        let output = produce.await;
        entry.record_delegation()?;
        let output = output.map_err(|error| ErrorKind::Failed.wrap(error))?;
        // A runner that saw the cancellation may have returned what it had so far.
        self.check_may_continue()?;
        // The caller gets what a replay will give, so that all runs agree.
        let output = if entry.keeps_output() {
            must_read_back(&self.note_output(&output)?)?
        } else {
            output
        };
        let (output, json) = checked(output).await?;
        match entry.record(&json)? {
            Some(earlier) => Ok(checked(must_read_back(&earlier)?).await?.0),
            None => Ok(output),
        }
    }
}

/// A unit's validators and checks, whatever its input and config.
trait CheckOutput<O>: Sync {
    fn check_output<'a>(&'a self, output: &'a O) -> BoxFuture<'a, Result<Vec<Check>, Error>>;
}

impl<I: Data, O: Data, C: Config> CheckOutput<O> for Unit<I, O, C> {
    fn check_output<'a>(&'a self, output: &'a O) -> BoxFuture<'a, Result<Vec<Check>, Error>> {
        Box::pin(Unit::check_output(self, output))
    }
}

impl<C> Ctx<C> {
    /// Runs `unit`, or replays it.
    pub async fn call<I: Data, O: Data, UnitConfig: Config>(
        &self,
        unit: &Unit<I, O, UnitConfig>,
        input: I,
    ) -> Result<O, Error> {
        call(&self.scope, unit, input).await
    }

    /// Records one turn of a loop, and replays it in later runs without calling `turn`.
    ///
    /// `label` is a file name, used once in a call of the unit, such as `turn-2`. `input` is in the key,
    /// with the code of `turn` and the unit's config. If `turn` reads a variable that `input` does not
    /// hold, so are all of the unit's code and its input. Equal turns of one run are each asked anew.
    pub async fn cached<T: Data>(
        &self,
        label: &str,
        input: impl Serialize,
        turn: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T, Error> {
        self.take_turn(label, input, turn).await
    }

    /// Apart from [`Ctx::cached`], whose callers name only the output's type.
    async fn take_turn<Input: Serialize, T: Data>(
        &self,
        label: &str,
        input: Input,
        turn: impl AsyncFnOnce(&Self) -> Result<T>,
    ) -> Result<T, Error> {
        let input = json_of(&input, "input");
        let scope = self.scope.enter(label, Part::Turn);
        let work = async {
            let usage_error = |why| Err(ErrorKind::Usage.because(why));
            let unit_info = self.scope.node.state().unit_info.clone();
            let Some(unit_info) = unit_info else {
                return usage_error(
                    "`cached` belongs in a `unit!`, whose source is part of the key",
                );
            };
            if !is_file_name(label) {
                return usage_error(
                    "a turn's label must have 1 to 64 letters, digits, `-`, `_` and inner `.`",
                );
            }
            if !self.scope.node.state().labels.insert(label.to_owned()) {
                return usage_error(
                    "this label was used already; give each turn its own, such as `turn-2`",
                );
            }
            scope.node.state().unit_info = Some(Arc::new(unit_info.for_turn()));
            let reads_more = unit_info.site.is_none_or(|site| site.turn_code.is_none());
            let entry = CacheEntry::new::<Input, T>(
                &scope.run.cache,
                &scope.node,
                CachePolicy::Recorded,
                Some(label),
                input?,
                reads_more.then_some(&*self.scope.node),
            );
            let cx = Ctx { scope: scope.clone(), config: self.config.clone() };
            Box::pin(scope.replay_or_run(entry, Box::pin(async { turn(&cx).await }), None)).await
        };
        scope.run_to_end(Box::pin(work)).await
    }
}

/// Runs `unit` as a new call under `caller`.
pub(crate) async fn call<I: Data, O: Data, C: Config>(
    caller: &CallScope,
    unit: &Unit<I, O, C>,
    input: I,
) -> Result<O, Error> {
    run(caller.enter(&unit.name, Part::Unit(unit.kind)), unit, input, unit.policy()).await
}

/// Runs `unit` in `scope`, which has been entered for it.
pub(crate) fn run<I: Data, O: Data, C: Config>(
    scope: CallScope,
    unit: &Unit<I, O, C>,
    input: I,
    policy: CachePolicy,
) -> BoxFuture<'_, Result<O, Error>> {
    Box::pin(async move {
        let work = async {
            let json = json_of(&input, "input")?;
            if unit.site.is_some() {
                scope.node.state().unit_info = Some(Arc::new(unit.info()?));
            }
            let entry =
                CacheEntry::new::<I, O>(&scope.run.cache, &scope.node, policy, None, json, None);
            scope.refuse_untested_cases(unit)?;
            unit.check_input(&input)?;
            entry.check_traceable()?;
            let cx = Ctx { scope: scope.clone(), config: unit.config.clone() };
            let produce = Box::pin(async { (unit.runner)(input, &cx).await });
            Box::pin(scope.replay_or_run(entry, produce, Some(unit))).await
        };
        scope.run_to_end(Box::pin(work)).await
    })
}

pub(crate) async fn catch_panic<T>(
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
}
