//! The functions of one `#[runbook]` module, as the macro hands them over.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use runbook_format::StepId;
use runbook_format::script::{Code, Covers, Quote};

use super::pass::Pass;
use super::value::{FromValue, Value};
use super::worker::WorkerState;
use crate::check::CustomType;
use crate::error::ErrorKind;
use crate::runtime::Wait;
use crate::{Error, Result};

pub(super) type Function = Arc<dyn Fn(&mut WorkerState, &Call) -> Result + Send + Sync>;

/// The functions of one `#[runbook]` module. The default is none.
#[derive(Default)]
pub struct Module {
    pub(crate) code: Code,
    pub(super) preconditions: Option<Function>,
    pub(super) cleanup: Option<Function>,
    /// In the order of `code.covers`.
    pub(super) covers: Vec<Function>,
    /// In the order of `code.by_hand`.
    pub(super) steps: Vec<Function>,
    pub(crate) placeholders: Vec<(&'static str, CustomType)>,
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
}

/// Builds a [`Module`]. `S` is what `#[preconditions]` returns, so a function that takes another
/// type does not compile.
pub struct Functions<S>(Module, PhantomData<fn() -> S>);

impl Functions<()> {
    /// For a module with no `#[preconditions]`.
    pub fn without_preconditions() -> Self {
        Self(Module::default(), PhantomData)
    }
}

impl<S: 'static> Functions<S> {
    /// `#[preconditions]`.
    pub fn with_preconditions(
        function: impl Fn(&mut Pass, &Call) -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        let mut module = Module::default();
        module.code.has_preconditions = true;
        module.preconditions = Some(Arc::new(move |worker, call| {
            worker.state = Some(Box::new(function(&mut worker.pass, call)?));
            Ok(())
        }));
        Self(module, PhantomData)
    }

    /// `#[cleanup]`.
    pub fn cleanup(
        mut self,
        function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.has_cleanup = true;
        self.0.cleanup = Some(erase(function));
        self
    }

    /// `#[covers(text)]`.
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

    /// `#[step(id)]`.
    pub fn step(
        mut self,
        id: &str,
        function: impl Fn(&mut Pass, Option<&mut S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.by_hand.push(StepId::new(id));
        self.0.steps.push(erase(function));
        self
    }

    /// `#[placeholder(name)]`.
    pub fn placeholder(mut self, name: &'static str, function: CustomType) -> Self {
        self.0.placeholders.push((name, function));
        self
    }

    /// One of `notes = […]`.
    pub fn note(mut self, text: &str) -> Self {
        self.0.code.notes.push(checked_quote(text));
        self
    }

    /// One of `waive(…)`.
    pub fn waive(mut self, step: &str, reason: &'static str) -> Self {
        self.0.waivers.push((StepId::new(step), reason));
        self
    }

    /// `isolated`.
    pub fn isolated(mut self) -> Self {
        self.0.isolated = true;
        self
    }

    /// Erases the type of the state.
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
    Arc::new(move |worker, call| {
        function(
            &mut worker.pass,
            worker.state.as_deref_mut().and_then(<dyn Any>::downcast_mut),
            call,
        )
    })
}

/// The state, for a function that takes it.
pub fn state<S>(state: Option<&mut S>) -> Result<&mut S> {
    state.ok_or_else(|| {
        Error::new(
            ErrorKind::NoState,
            "the state from #[preconditions] was lost with a function that hung",
        )
    })
}

/// The arguments of one call.
pub struct Call {
    pub(crate) values: Vec<Value>,
    pub(crate) block: String,
    pub(crate) case: usize,
    pub(crate) wait: Wait,
}

impl Call {
    /// The value of the `{param}` at this index.
    pub fn value<'a, T: FromValue<'a>>(&'a self, index: usize) -> Result<T> {
        self.values[index].to()
    }

    /// The code block after the claim.
    pub fn block(&self) -> &str {
        &self.block
    }

    /// The index of the pass's case among the runbook's.
    pub fn case(&self) -> usize {
        self.case
    }

    /// How to wait for the function.
    pub fn wait(&self) -> &Wait {
        &self.wait
    }
}
