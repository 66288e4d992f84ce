//! The edits that `accept` proposes, and its reasons where it proposes none.

use std::collections::BTreeMap;

use runbook_format::edit::Edit;

/// The change of one step.
pub(crate) struct Proposal {
    /// The step's index.
    pub(crate) step: usize,
    pub(crate) edits: Vec<Edit>,
    /// What a reviewer should look at.
    pub(crate) cautions: Vec<String>,
}

/// What can be accepted of one runbook, and what cannot.
#[derive(Default)]
pub(crate) struct Review {
    pub(crate) proposals: Vec<Proposal>,
    /// Why each other step that failed stays as it is, by its index.
    pub(crate) refusals: BTreeMap<usize, String>,
    /// How many cells sent nothing, and so may need a change too.
    pub(crate) unseen: usize,
}

/// A proposal, or why there is none.
pub(super) type Attempt<T = Proposal> = Result<T, String>;
