//! The states of a cell, and what they add up to.

runbook_core::keywords! {
    /// How a cell ended.
    pub State {
        /// Every check held.
        Passed = "passed",
        /// A check did not hold.
        Failed = "failed",
        /// Something outside the product is missing.
        Blocked = "blocked",
        /// A parent step did not pass.
        BlockedByParent = "blocked-by-parent",
        /// A person chose to leave it out.
        Waived = "waived",
        /// A parent closed the branch for this role.
        NotApplicable = "not-applicable",
        /// The role cannot sign in to the ui.
        NoAccount = "no-account",
    }
}

runbook_core::keywords! {
    /// What a set of cells adds up to, from best to worst.
    pub RunResult {
        /// Every cell passed, or had nothing to run.
        Passed = "passed",
        /// A cell is pending.
        Incomplete = "incomplete",
        /// A cell is blocked, and none failed.
        Blocked = "blocked",
        /// A cell failed.
        Failed = "failed",
    }
}

impl State {
    /// Whether the cell keeps its run from passing, and its children from running.
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked | Self::BlockedByParent)
    }
}

impl RunResult {
    /// The result of some cells, with `None` for one that is pending.
    pub fn of(states: impl IntoIterator<Item = Option<State>>) -> Self {
        let results = states.into_iter().map(|state| match state {
            Some(State::Failed) => Self::Failed,
            Some(State::Blocked | State::BlockedByParent) => Self::Blocked,
            Some(_) => Self::Passed,
            None => Self::Incomplete,
        });
        results.max().unwrap_or(Self::Passed)
    }

    /// `Failed` if Cleanup failed. Blocked cells keep their result, since they are the likely cause.
    pub fn with_cleanup(self, cleanup_failed: bool) -> Self {
        if cleanup_failed && self != Self::Blocked { Self::Failed } else { self }
    }

    /// The result of `planned` cells. Those past the end of `states` are pending.
    pub(crate) fn of_some(states: impl ExactSizeIterator<Item = State>, planned: usize) -> Self {
        let at_best = if states.len() < planned { Self::Incomplete } else { Self::Passed };
        Self::of(states.map(Some)).max(at_best)
    }
}
