//! The functions of one `#[runbook]` module, as the macro hands them over.

use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use runbook_format::StepId;
use runbook_format::script::{BlockAs, Code, Covers, Quote};

use super::arguments::Call;
use super::pass::{Function, Pass};
use super::state::State;
use crate::Result;
use crate::check::CustomType;

/// `#[preconditions]`, which gives the state of the other functions.
type Preconditions = Arc<dyn Fn(&mut Pass, &Call) -> Result<Rc<dyn Any>> + Send + Sync>;

/// The functions of one `#[runbook]` module. The default is none.
#[derive(Default)]
pub struct Module {
    pub(crate) code: Code,
    pub(super) preconditions: Option<Preconditions>,
    pub(super) cleanup: Option<Function>,
    /// In the order of `code.covers`.
    pub(super) covers: Vec<Function>,
    /// In the order of `code.by_hand`.
    pub(super) steps: Vec<Function>,
    pub(crate) placeholders: Vec<(&'static str, CustomType)>,
    pub(crate) isolated: bool,
    pub(crate) waivers: Vec<(StepId, String)>,
}

impl Module {
    /// Adds the functions of the target's `#[shared]` module, behind its own.
    ///
    /// A shared `#[preconditions]` or `#[cleanup]` knows nothing of this runbook's prose, so `code`
    /// does not tell of them, and that prose is held to the same rules as with no function.
    #[must_use]
    pub fn with_shared(mut self, shared: &Self) -> Self {
        for (covers, function) in shared.code.covers.iter().zip(&shared.covers) {
            self.code.covers.push(Covers { is_shared: true, ..covers.clone() });
            self.covers.push(function.clone());
        }
        self.placeholders.extend(&shared.placeholders);
        self.preconditions = self.preconditions.or_else(|| shared.preconditions.clone());
        self.cleanup = self.cleanup.or_else(|| shared.cleanup.clone());
        self
    }

    /// Whether it has any of its own.
    pub(crate) fn has_functions(&self) -> bool {
        self.code.has_preconditions
            || self.code.has_cleanup
            || self.code.covers.iter().any(|covers| !covers.is_shared)
            || !self.steps.is_empty()
    }

    pub(crate) fn has_shared_functions(&self) -> bool {
        self.preconditions.is_some() != self.code.has_preconditions
            || self.code.covers.iter().any(|covers| covers.is_shared)
    }

    /// Has the result of `step` ignored. The step still runs.
    pub fn waive(&mut self, step: StepId, reason: &str) {
        self.waivers.push((step, reason.to_owned()));
    }

    pub(crate) fn waiver(&self, step: &StepId) -> Option<&str> {
        self.waivers.iter().find(|(id, _)| id == step).map(|(_, reason)| reason.as_str())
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
        module.preconditions =
            Some(Arc::new(move |pass, call| Ok(Rc::new(RefCell::new(function(pass, call)?)))));
        Self(module, PhantomData)
    }

    /// `#[cleanup]`.
    pub fn cleanup(
        mut self,
        function: impl Fn(&mut Pass, &State<S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.has_cleanup = true;
        self.0.cleanup = Some(erase(function));
        self
    }

    /// `#[covers(text)]`.
    pub fn covers(
        mut self,
        text: &str,
        block: Option<BlockAs>,
        function: impl Fn(&mut Pass, &State<S>, &Call) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.0.code.covers.push(Covers { quote: checked_quote(text), block, is_shared: false });
        self.0.covers.push(erase(function));
        self
    }

    /// `#[step(id)]`.
    pub fn step(
        mut self,
        id: &str,
        function: impl Fn(&mut Pass, &State<S>, &Call) -> Result + Send + Sync + 'static,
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
        self.0.waive(StepId::new(step), reason);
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
    function: impl Fn(&mut Pass, &State<S>, &Call) -> Result + Send + Sync + 'static,
) -> Function {
    Arc::new(move |pass, call| {
        let state = State::of(pass.function_state.as_ref());
        function(pass, &state, call)
    })
}
