//! The list of what is wrong with one file.

use std::cell::RefCell;

use crate::diagnostic::Diagnostic;

/// The problems of one file. Each is kept once, and all the fields of the file share the list.
#[derive(Debug, Default)]
pub struct Problems(RefCell<Vec<Diagnostic>>);

impl Problems {
    /// Further problems are dropped, since finding the line of each takes a pass over the file.
    pub const MAX_KEPT: usize = 200;

    /// How many problems one error message prints.
    pub const MAX_SHOWN: usize = 50;

    /// Adds a problem, unless the list has it already or is full.
    pub fn push(&self, problem: Diagnostic) {
        if !self.is_full() && !self.0.borrow().contains(&problem) {
            self.0.borrow_mut().push(problem);
        }
    }

    /// Whether nothing is wrong so far.
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Whether further problems would be dropped.
    pub fn is_full(&self) -> bool {
        self.0.borrow().len() >= Self::MAX_KEPT
    }

    /// The problems in the order of the file.
    pub fn into_sorted(self) -> Vec<Diagnostic> {
        let mut problems = self.0.into_inner();
        problems.sort_by_key(|problem| problem.span.start);
        problems
    }
}
