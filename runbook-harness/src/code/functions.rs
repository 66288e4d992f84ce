//! The functions of one `#[runbook]` module, as the macro hands them over.

use std::any::Any;
use std::marker::PhantomData;
use std::time::Duration;

use runbook_format::StepId;
use runbook_format::script::{Code, Covers, Quote};
use tokio::sync::watch;

use super::value::{Placeholder, try_placeholder};
use super::worker::{Bench, runtime};
use super::{FromValue, Pass, Value};
use crate::error::Kind;
use crate::{Error, Result};

pub(crate) type Function = Box<dyn Fn(&mut Bench, &Call) -> Result + Send + Sync>;

/// A module's code, with the type of its state erased. The default is no code.
#[derive(Default)]
pub struct Module {
    pub(crate) code: Code,
    pub(crate) preconditions: Option<Function>,
    pub(crate) cleanup: Option<Function>,
    /// In the order of `code.covers`.
    pub(crate) covers: Vec<Function>,
    /// In the order of `code.by_hand`.
    pub(crate) steps: Vec<Function>,
    pub(crate) placeholders: Vec<(&'static str, Placeholder)>,
    pub(crate) isolated: bool,
    pub(crate) waivers: Vec<(StepId, &'static str)>,
}

impl Module {
    pub(crate) fn has_functions(&self) -> bool {
        self.preconditions.is_some()
            || self.cleanup.is_some()
            || !self.covers.is_empty()
            || !self.steps.is_empty()
    }

    pub(crate) fn waiver(&self, step: &StepId) -> Option<&'static str> {
        self.waivers.iter().find(|(id, _)| id == step).map(|(_, reason)| *reason)
    }

    pub(crate) fn fits_placeholder(&self, index: usize, json: &str) -> bool {
        try_placeholder(self.placeholders[index].1, json)
    }
}

/// Builds a [`Module`]. `S` is what `#[preconditions]` returns, so a function that takes another
/// type does not compile.
pub struct Functions<S>(Module, PhantomData<fn() -> S>);

impl Functions<()> {
    pub fn without_preconditions() -> Self {
        Self(Module::default(), PhantomData)
    }
}

impl<S: 'static> Functions<S> {
    pub fn with_preconditions(
        function: impl Fn(&mut Pass, &Call) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let mut module = Module::default();
        module.code.has_preconditions = true;
        module.preconditions = Some(Box::new(move |bench, call| {
            bench.state = Some(Box::new(function(&mut bench.pass, call)?));
            Ok(())
        }));
        Self(module, PhantomData)
    }

    pub fn cleanup(
        mut self,
        function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.has_cleanup = true;
        self.0.cleanup = Some(erase(function));
        self
    }

    pub fn covers(
        mut self,
        text: &str,
        takes_block: bool,
        function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.covers.push(Covers { quote: checked_quote(text), takes_block });
        self.0.covers.push(erase(function));
        self
    }

    pub fn step(
        mut self,
        id: &str,
        function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.by_hand.push(StepId::new(id));
        self.0.steps.push(erase(function));
        self
    }

    pub fn placeholder(mut self, name: &'static str, function: Placeholder) -> Self {
        self.0.placeholders.push((name, function));
        self
    }

    pub fn note(mut self, text: &str) -> Self {
        self.0.code.notes.push(checked_quote(text));
        self
    }

    pub fn waive(mut self, step: &str, reason: &'static str) -> Self {
        self.0.waivers.push((StepId::new(step), reason));
        self
    }

    pub fn isolated(mut self) -> Self {
        self.0.isolated = true;
        self
    }

    pub fn finish(self) -> Module {
        self.0
    }
}

fn checked_quote(text: &str) -> Quote {
    Quote::new(text).expect("the macro refuses a quote that does not parse")
}

fn erase<S: 'static>(
    function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
) -> Function {
    Box::new(move |bench, call| {
        function(
            &mut bench.pass,
            bench.state.as_deref_mut().and_then(<dyn Any>::downcast_mut),
            call,
        )
    })
}

/// The state, for a function that takes it.
pub fn state<S>(state: Option<&mut S>) -> Result<&mut S> {
    state.ok_or_else(|| {
        Error::new(
            Kind::NoState,
            "the state from #[preconditions] was lost with a function that hung",
        )
    })
}

/// The arguments of one call.
pub struct Call {
    pub(crate) values: Vec<Value>,
    pub(crate) block: String,
    /// The place of the pass's case among the runbook's.
    pub(crate) case: usize,
    pub(crate) wait: Wait,
}

impl Call {
    pub fn value<'a, T: FromValue<'a>>(&'a self, index: usize) -> Result<T> {
        self.values[index].to()
    }

    pub fn block(&self) -> &str {
        &self.block
    }

    pub fn case(&self) -> usize {
        self.case
    }

    pub fn wait(&self) -> &Wait {
        &self.wait
    }
}

/// Sees a function's return value to its end, whether that is a future or not.
#[derive(Clone)]
pub struct Wait {
    pub(crate) limit: Duration,
    /// Cleanup has none: it runs on after Ctrl-C.
    pub(crate) interrupted: Option<watch::Receiver<bool>>,
}

impl Wait {
    pub fn finish<When, R: Returned<When>>(&self, returned: R) -> Result<R::Value> {
        returned.finish(self)
    }

    pub(crate) fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let interrupted = async {
            match self.interrupted.clone() {
                Some(mut flag) => drop(flag.wait_for(|&interrupted| interrupted).await),
                None => std::future::pending().await,
            }
        };
        runtime().block_on(async {
            tokio::select! {
                biased;
                done = tokio::time::timeout(self.limit, future) => done.unwrap_or_else(|_| Err(self.timed_out())),
                () = interrupted => Err(Error::blocked(crate::run::INTERRUPTED)),
            }
        })
    }

    pub(crate) fn timed_out(&self) -> Error {
        Error::failed(format!("the function did not end within {:?}", self.limit))
            .help("a function has twice the time of a request, which `harness.timeoutSeconds` sets")
    }
}

/// What a function may return. A `bool` is left out: `false` would pass.
#[diagnostic::on_unimplemented(
    message = "a runbook's function returns `Result` or nothing, not `{Self}`",
    note = "fail by returning `Err`, or by a panic such as that of `assert!`"
)]
pub trait Returned<When> {
    type Value;

    fn finish(self, wait: &Wait) -> Result<Self::Value>;
}

pub struct Now;
pub struct Later;

impl Returned<Now> for () {
    type Value = ();

    fn finish(self, _: &Wait) -> Result {
        Ok(())
    }
}

impl<T, E: Into<Error>> Returned<Now> for Result<T, E> {
    type Value = T;

    fn finish(self, _: &Wait) -> Result<T> {
        self.map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Future<Output: Returned<Now>>> Returned<Later> for F {
    type Value = <F::Output as Returned<Now>>::Value;

    fn finish(self, wait: &Wait) -> Result<Self::Value> {
        wait.block_on(async { self.await.finish(wait) })
    }
}
