//! One call from start to end: admit, replay or run, check, record.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::lock;
use serde::Serialize;

use crate::cache::{Policy, Slot};
use crate::catalog::is_file_name;
use crate::error::panicked;
use crate::json::{json_of, must_read_back, read_back};
use crate::scope::Scope;
use crate::{Check, Config, Ctx, Data, Error, ErrorKind, Part, Result, Status, Unit};

/// Calls nested deeper are taken for a unit that calls itself without end.
const MAX_DEPTH: usize = 32;

impl Scope {
    fn boundary(&self) -> Result<(), Error> {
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

    /// Sees `work` to its end, and writes that into the trajectory. It comes boxed: a debug build
    /// would copy it into each frame, at every level of nesting.
    async fn conclude<O>(&self, work: impl Future<Output = Result<O, Error>>) -> Result<O, Error> {
        let result = guarded(async { self.boundary().map(|()| work)?.await }).await;
        let result = result.map_err(|error| self.blame(error));
        let status = match &result {
            Ok(_) => Status::Passed,
            Err(error) if error.kind == ErrorKind::Cancelled => Status::Cancelled,
            Err(_) => Status::Failed,
        };
        let own_error = result.as_ref().err().filter(|error| error.path == self.node.path);
        if own_error
            .is_some_and(|error| matches!(error.kind, ErrorKind::InvalidOutput | ErrorKind::Check))
        {
            self.run.store.reject_turns(&self.node);
        }
        self.node.end(status, own_error.map(|error| error.message.clone()));
        result
    }

    fn accept(&self, checks: Vec<Check>) -> Result<(), Error> {
        let failed = checks.iter().filter(|check| !check.passed);
        let failed: Vec<_> =
            failed.map(|check| check.masked(&self.run.secrets).to_string()).collect();
        self.node.state().checks = checks;
        if failed.is_empty() { Ok(()) } else { Err(ErrorKind::Check.because(failed.join("\n"))) }
    }

    fn show<O: Serialize>(&self, output: &O) -> Result<Json, Error> {
        let json = json_of(output, "output")?;
        self.run.secrets.find_in_json(json.node());
        self.node.state().output = Some(json.clone());
        Ok(json)
    }

    /// The one way through the cache, for a unit and for a turn.
    async fn through<O: Data>(
        &self,
        mut slot: Slot<'_>,
        produce: impl Future<Output = Result<O>>,
        judge: Option<&dyn Judge<O>>,
    ) -> Result<O, Error> {
        let approve = async |output: O| {
            let json = self.show(&output)?;
            if let Some(judge) = judge {
                self.accept(judge.judge(&output).await?)?;
            }
            Ok::<_, Error>((output, json))
        };
        if let Some(output) = slot.replay(&|json| read_back::<O>(json).is_some()).await? {
            return Ok(approve(must_read_back(&output)?).await?.0);
        }
        let output = produce.await;
        slot.vouch()?;
        let output = output.map_err(|error| ErrorKind::Failed.wrap(error))?;
        // A runner that saw the cancellation may have returned what it had so far.
        self.boundary()?;
        // The caller gets what a replay will give, so that all runs agree.
        let output = match slot.keeps_output() {
            true => must_read_back(&self.show(&output)?)?,
            false => output,
        };
        let (output, json) = approve(output).await?;
        match slot.record(&json)? {
            Some(earlier) => Ok(approve(must_read_back(&earlier)?).await?.0),
            None => Ok(output),
        }
    }
}

/// A unit's validators and checks, whatever its input and config.
trait Judge<O>: Sync {
    fn judge<'a>(&'a self, output: &'a O) -> BoxFuture<'a, Result<Vec<Check>, Error>>;
}

impl<I: Data, O: Data, C: Config> Judge<O> for Unit<I, O, C> {
    fn judge<'a>(&'a self, output: &'a O) -> BoxFuture<'a, Result<Vec<Check>, Error>> {
        Box::pin(Unit::judge(self, output))
    }
}

pub(crate) async fn call<I: Data, O: Data, C: Config>(
    caller: &Scope,
    unit: &Unit<I, O, C>,
    input: I,
) -> Result<O, Error> {
    run(caller.enter(&unit.name, Part::Unit(unit.kind)), unit, input, unit.policy(false)).await
}

/// Runs `unit` as the call that `scope` is.
pub(crate) fn run<I: Data, O: Data, C: Config>(
    scope: Scope,
    unit: &Unit<I, O, C>,
    input: I,
    policy: Policy,
) -> BoxFuture<'_, Result<O, Error>> {
    Box::pin(async move {
        let work = async {
            let json = json_of(&input, "input")?;
            scope.node.state().maker =
                unit.source.map(|_| unit.maker().map(Arc::new)).transpose()?;
            let slot = Slot::new(&scope, policy, None, json.clone());
            unit.admit(&input)?;
            slot.check_traceable()?;
            let cx = Ctx { scope: scope.clone(), config: unit.config.clone() };
            let produce = Box::pin(async { (unit.runner)(input, &cx).await });
            Box::pin(scope.through(slot, produce, Some(unit))).await
        };
        scope.conclude(Box::pin(work)).await
    })
}

pub(crate) async fn turn<T: Data, C>(
    caller: &Ctx<C>,
    label: &str,
    input: Result<Json, Error>,
    turn: impl AsyncFnOnce(&Ctx<C>) -> Result<T>,
) -> Result<T, Error> {
    let scope = caller.scope.enter(label, Part::Turn);
    let work = async {
        let refuse = |why| Err(ErrorKind::Usage.because(why));
        let maker = caller.scope.node.state().maker.clone();
        if maker.is_none() {
            return refuse("`cached` belongs in a `unit!`, whose source is part of the key");
        }
        if !is_file_name(label) {
            return refuse("a turn's label has 1 to 64 letters, digits, `-`, `_` and inner `.`");
        }
        if !caller.scope.node.state().labels.insert(label.to_owned()) {
            return refuse("this label was used already; give each turn its own, such as `turn-2`");
        }
        scope.node.state().maker = maker;
        let slot = Slot::new(&scope, Policy::Recorded, Some(label), input?);
        let cx = Ctx { scope: scope.clone(), config: caller.config.clone() };
        Box::pin(scope.through(slot, Box::pin(async { turn(&cx).await }), None)).await
    };
    scope.conclude(Box::pin(work)).await
}

pub(crate) async fn guarded<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
}
