//! The states of a cell, and what they add up to.

runbook_core::keywords! {
    /// How a cell ended.
    pub State {
        Passed = "passed",
        Failed = "failed",
        /// Something outside the product is missing.
        Blocked = "blocked",
        BlockedByParent = "blocked-by-parent",
        Waived = "waived",
        /// A parent closed the branch for this role.
        NotApplicable = "not-applicable",
        NoAccount = "no-account",
    }
}

runbook_core::keywords! {
    /// What a set of cells adds up to, from best to worst.
    pub RunResult {
        Passed = "passed",
        /// A cell is pending.
        Incomplete = "incomplete",
        Blocked = "blocked",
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
}
