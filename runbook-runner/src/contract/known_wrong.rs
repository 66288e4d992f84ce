//! The places where the project knows its document to be wrong.

use std::sync::atomic::{AtomicBool, Ordering};

use runbook_format::config::{KnownWrong, Message, WrongPlace};
use runbook_openapi::{Document, Operation, Problem};

/// An entry of `harness.openapi.knownWrong`, which remembers whether it was needed.
pub(super) struct Exception {
    entry: KnownWrong,
    was_needed: AtomicBool,
}

impl Exception {
    pub(super) fn new(entry: KnownWrong) -> Self {
        Self { entry, was_needed: AtomicBool::new(false) }
    }

    pub(super) fn excuses(
        &self,
        document: &Document,
        operation: Operation<'_>,
        message: Message,
        problem: &Problem,
    ) -> bool {
        let excuses = match &self.entry.place {
            WrongPlace::Reference(reference) => {
                document.place(reference).is_some_and(|place| problem.place.is_within(&place))
            }
            WrongPlace::Operation { message: named, .. } => {
                self.names(operation) && named.is_none_or(|named| named == message)
            }
        };
        self.was_needed.fetch_or(excuses, Ordering::Relaxed);
        excuses
    }

    fn names(&self, operation: Operation<'_>) -> bool {
        matches!(&self.entry.place, WrongPlace::Operation { method, path, .. }
            if method == operation.method() && path == operation.path())
    }

    /// Only a run of everything can show that nothing needs it.
    pub(super) fn warning(&self, document: &Document, was_whole_run: bool) -> Option<String> {
        let exists = match &self.entry.place {
            WrongPlace::Reference(reference) => document.place(reference).is_some(),
            WrongPlace::Operation { .. } => document.operations().any(|it| self.names(it)),
        };
        let why = if !exists {
            format!("{} has no such place", document.name())
        } else if was_whole_run && !self.was_needed.load(Ordering::Relaxed) {
            "no exchange differs from the document there".to_owned()
        } else {
            return None;
        };
        let KnownWrong { key, reason, .. } = &self.entry;
        Some(format!(
            "`{key}` in `harness.openapi.knownWrong` ({reason}) no longer applies: {why}; remove it"
        ))
    }
}
