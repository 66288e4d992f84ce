//! Which of a runbook's text some cell runs.

use crate::Case;

/// Which of a runbook's text some cell runs. It is empty for an invalid runbook.
#[derive(Debug, Clone, Default)]
pub struct Reach {
    /// By step, in file order.
    pub steps: Vec<StepReach>,
    /// The cases whose data no pass builds, since every role runs once.
    pub unbuilt_cases: Vec<Case>,
}

/// How the cells that run one step use its text. Those that are not applicable do not count.
#[derive(Debug, Clone, Default)]
pub struct StepReach {
    /// Whether some cell has no role line.
    pub common_alone: bool,
    /// Whether each role line applies in some cell.
    pub lines: Vec<bool>,
    /// Whether some cell is `allowed` or `partial`, and so checks the common text.
    pub lets_someone_in: bool,
    /// Whether it runs for more than one role.
    pub has_several_roles: bool,
}

impl StepReach {
    /// Whether any cell runs the step.
    pub fn runs(&self) -> bool {
        self.common_alone || self.lines.contains(&true)
    }
}
