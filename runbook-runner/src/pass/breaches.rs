//! How the pass's exchanges differ from the OpenAPI document, kept until a step or a block ends.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use runbook_core::diagnostic::Span;
use runbook_core::lock;

use super::context::PassContext;
use super::observer::{Exchange, Observer};
use crate::contract::Breach;
use crate::error::ErrorKind;
use crate::{Error, Result};

/// How many one failure shows.
const MAX_KEPT: usize = 50;

pub(crate) struct Breaches {
    context: Arc<PassContext>,
    /// Each with its place in the runbook, which is empty until that is known.
    found: Mutex<Vec<(Breach, Span)>>,
    are_failures: AtomicBool,
}

impl Breaches {
    pub(super) fn new(context: Arc<PassContext>) -> Self {
        Self { context, found: Mutex::default(), are_failures: AtomicBool::new(true) }
    }

    /// From now on a breach fails nothing in this pass.
    pub(crate) fn tolerate(&self) {
        self.are_failures.store(false, Ordering::Relaxed);
    }

    /// Those of a step that was cut short are not the next one's.
    pub(super) fn forget(&self) {
        lock(&self.found).clear();
    }

    /// How many there are so far.
    pub(super) fn count(&self) -> usize {
        lock(&self.found).len()
    }

    /// Points all but the first `earlier` at `span`.
    pub(super) fn point_at(&self, earlier: usize, span: Span) {
        for (_, place) in lock(&self.found).iter_mut().skip(earlier) {
            *place = span;
        }
    }

    /// Adds the breaches since the last call to `result`, and points those with no place at `span`.
    pub(crate) fn add_to(&self, result: Result, span: Span) -> Result {
        let found = std::mem::take(&mut *lock(&self.found));
        let environment = &self.context.environment;
        let Some(contract) = &environment.contract else { return result };
        if found.is_empty() || !self.are_failures.load(Ordering::Relaxed) {
            return result;
        }
        let findings = contract.explain(&found, &environment.secrets);
        let breached = Error { kind: ErrorKind::Failed, findings }.at(span);
        let Err(mut error) = result else { return Err(breached) };
        error.findings.extend(breached.findings);
        Err(error)
    }
}

impl Observer for Breaches {
    fn exchanged(&self, exchange: &Arc<Exchange>) {
        let environment = &self.context.environment;
        let (Some(contract), Some(response)) = (&environment.contract, &exchange.response) else {
            return;
        };
        let Ok(base) = self.context.base_url() else { return };
        for breach in contract.check(base, &exchange.request, response) {
            breach.hide_in(&environment.secrets);
            let mut found = lock(&self.found);
            if found.len() < MAX_KEPT && !found.iter().any(|(earlier, _)| breach.repeats(earlier)) {
                found.push((breach, Span::default()));
            }
        }
    }
}
