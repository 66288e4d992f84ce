//! Links the steps to their parents.

use std::collections::HashMap;

use runbook_core::diagnostic::Spanned;
use runbook_core::graph::Graph;

use crate::findings::Findings;
use crate::syntax::{Runbook, limited_to};
use crate::words::suggest;

/// If the parents form a cycle, that is reported, and the graph has no edges.
pub(super) fn build(runbook: &Runbook, found: &Findings) -> Graph {
    let (steps, viewports) = (&runbook.steps, &runbook.front.viewports);
    let mut index_of = HashMap::with_capacity(steps.len());
    for (index, step) in steps.iter().enumerate() {
        if *index_of.entry(&step.id.value).or_insert(index) != index {
            let message = format!("there are two steps {}", step.id.value);
            found.problem(step.id.span, message, "give this one a number that no step has had");
        }
    }
    let mut parents = vec![Vec::new(); steps.len()];
    for (step, step_parents) in steps.iter().zip(&mut parents) {
        let id = &step.id.value;
        for Spanned { value: parent, span } in &step.parents {
            if found.problems.is_full() {
                break;
            }
            let Some(&index) = index_of.get(parent) else {
                let help = suggest(parent, steps.iter().map(|step| &step.id.value));
                found.problem(*span, format!("{id}: the parent {parent} is not a step"), help);
                continue;
            };
            let of_parent = limited_to(&steps[index].viewports, viewports);
            let mut of_child = limited_to(&step.viewports, viewports).into_iter();
            if let Some(missed) = of_child.find(|viewport| !of_parent.contains(viewport)) {
                let message = format!("{id} runs at {missed}, but its parent {parent} does not");
                found.problem(*span, message, "change the `Viewports:` line of one of the two");
            }
            if !step_parents.contains(&index) {
                step_parents.push(index);
            }
        }
    }
    Graph::new(parents).unwrap_or_else(|cycle| {
        let message = format!(
            "the parents form a cycle: {}",
            cycle.path(|step| steps[step].id.value.as_str())
        );
        found.problem(
            steps[cycle.0[0]].id.span,
            message,
            "remove one of these from a `Parents:` line",
        );
        Graph::new(vec![Vec::new(); steps.len()]).unwrap_or_default()
    })
}
