//! Which of a runbook's text some cell runs.

use std::collections::BTreeSet;

use crate::syntax::{Reach, StepReach};
use crate::{Plan, Role, Runbook};

pub(crate) fn of(runbook: &Runbook, plan: &Plan) -> Reach {
    let unreached = |step: &crate::syntax::Step| StepReach {
        lines: vec![false; step.role_lines.len()],
        ..StepReach::default()
    };
    let mut steps: Vec<_> = runbook.steps.iter().map(unreached).collect();
    let mut first_role: Vec<Option<&Role>> = vec![None; steps.len()];
    for (pass, cell) in plan.cells().filter(|(_, cell)| cell.closed_by.is_none()) {
        let step = &mut steps[cell.step];
        match cell.line {
            Some(line) => step.lines[line] = true,
            None => step.common_alone = true,
        }
        step.lets_someone_in |= !cell.outcome.closes_branch();
        if let Some(role) = &pass.key.role {
            step.has_several_roles |= *first_role[cell.step].get_or_insert(role) != role;
        }
    }
    let built: BTreeSet<_> =
        plan.passes.iter().filter_map(|pass| pass.data_case.as_ref()).collect();
    let cases = runbook.front.cases.iter();
    Reach { steps, unbuilt_cases: cases.filter(|case| !built.contains(case)).cloned().collect() }
}
