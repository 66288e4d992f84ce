//! Holds the body against the frontmatter: the tree, the roles, the cases and the viewports.

use std::collections::{HashMap, HashSet};

use runbook_core::diagnostic::Spanned;
use runbook_core::graph::Graph;

use super::{Findings, Frontmatter, RoleLine, Runbook, Step};
use crate::words::suggest;
use crate::{Outcome, Plan, Project, Status, Surface};

/// Reports what is wrong, and gives the tree: one with no edges where there is a cycle.
pub(super) fn check(project: &Project, runbook: &Runbook, found: &mut Findings) -> Graph {
    let front = &runbook.front;
    for step in &runbook.steps {
        limits(front, step, found);
        role_lines(front, step, found);
        if let Some(account) = step.account.as_ref()
            && project.config.tracks_roles
            && !front.is_migrating()
        {
            let message =
                format!("{}: with role tracking on, role lines replace `As:`", step.id.value);
            found.warn(
                account.span,
                message,
                "remove it, and add a line for each role that differs",
            );
        }
        if let Some(Spanned { value: name, span }) = &step.design
            && !front.design.iter().any(|(key, _)| key.split('.').next() == Some(name))
        {
            let message = format!("{}: Design: \"{name}\" is not in `design`", step.id.value);
            found.warn(*span, message, suggest(name, front.design.iter().map(|entry| &entry.0)));
        }
    }
    if front.status != Status::Placeholder {
        case_lines(runbook, found);
    }
    if runbook.runs_unasked() {
        found.warnings.extend(runbook.nothing_to_run());
    }
    for &span in &runbook.strays {
        found.warn(
            span,
            "this belongs to no step",
            "a step runs from `### S01. <title>` to the next heading",
        );
    }
    tree(runbook, found)
}

fn limits(front: &Frontmatter, step: &Step, found: &mut Findings) {
    let mut among = |label: &str, written: Vec<Spanned<&str>>, all: Vec<&str>| {
        for Spanned { value, span } in written.into_iter().filter(|one| !all.contains(&one.value)) {
            let (id, kind) = (&step.id.value, label.to_lowercase());
            let message = format!("{id}: {label}: \"{value}\" is not one of the runbook's {kind}");
            found.problem(span, message, suggest(value, &all));
        }
    };
    fn written<T: AsRef<str>>(list: &[Spanned<T>]) -> Vec<Spanned<&str>> {
        list.iter().map(|one| Spanned::new(one.value.as_ref(), one.span)).collect()
    }
    fn all<T: AsRef<str>>(list: &[T]) -> Vec<&str> {
        list.iter().map(T::as_ref).collect()
    }
    among("Roles", written(&step.roles), all(&front.roles));
    among("Cases", written(&step.cases), all(&front.cases));
    among("Viewports", written(&step.viewports), all(&front.viewports));
}

/// What a step runs at or for: its own list, else the runbook's.
fn effective<'a, T>(own: &'a [Spanned<T>], runbook: &'a [T]) -> Vec<&'a T> {
    if own.is_empty() {
        runbook.iter().collect()
    } else {
        own.iter().map(|one| &one.value).collect()
    }
}

fn role_lines(front: &Frontmatter, step: &Step, found: &mut Findings) {
    if step.role_lines.is_empty() {
        return;
    }
    let id = &step.id.value;
    let (roles, cases) =
        (effective(&step.roles, &front.roles), effective(&step.cases, &front.cases));
    let mut seen = HashSet::new();
    for RoleLine { role: Spanned { value: role, span }, cases: named, outcome, .. } in
        &step.role_lines
    {
        if !roles.contains(&role) {
            let message =
                format!("{id}: role line for \"{role}\", which is not one of the step's roles");
            found.problem(*span, message, suggest(role, roles.iter().copied()));
        }
        if front.surface == Surface::Api
            && matches!(outcome.value, Outcome::Hidden | Outcome::ReadOnly)
        {
            let message = format!("{id}: {} is not an outcome of an api step", outcome.value);
            found.problem(outcome.span, message, "choose from allowed, denied, partial");
        }
        if named.is_empty() && !seen.insert((role, None)) {
            found.problem(*span, format!("{id}: two role lines for {role}"), "join them");
        }
        for Spanned { value: case, span } in named {
            let line = format!("{id}: role line \"{role} in {case}\"");
            if front.context.is_none() {
                let help = "remove the case, or give the runbook a context in roles.json";
                found.problem(*span, format!("{line}: the runbook has no context"), help);
            } else if !cases.contains(&case) {
                let help = suggest(case, cases.iter().copied());
                found.problem(*span, format!("{line} names a case the step does not run"), help);
            } else if !seen.insert((role, Some(case))) {
                found.problem(
                    *span,
                    format!("{id}: two role lines for {role} in {case}"),
                    "join them",
                );
            }
        }
    }
}

fn case_lines(runbook: &Runbook, found: &mut Findings) {
    let front = &runbook.front;
    if front.context.is_none() {
        return;
    }
    let lines: Vec<_> =
        runbook.preconditions.iter().filter_map(|bullet| bullet.case.as_ref()).collect();
    for Spanned { value: case, span } in
        lines.iter().filter(|line| !front.cases.contains(&line.value))
    {
        let message = format!("Preconditions: Cases: \"{case}\" is not one of the runbook's cases");
        found.problem(*span, message, suggest(case, &front.cases));
    }
    let list = runbook.preconditions.iter().find(|bullet| bullet.heads_cases);
    let span = list.map(|list| list.span).or(front.places.cases_entry).unwrap_or(front.places.open);
    for case in front.cases.iter().filter(|case| !lines.iter().any(|line| line.value == **case)) {
        let help =
            format!("under `- Cases:` in Preconditions, add `  - {case}: <how to build its data>`");
        found.problem(
            span,
            format!("Preconditions: case \"{case}\" has no line under Cases:"),
            help,
        );
    }
}

fn tree(runbook: &Runbook, found: &mut Findings) -> Graph {
    let (steps, viewports) = (&runbook.steps, &runbook.front.viewports);
    let mut places = HashMap::with_capacity(steps.len());
    for (place, step) in steps.iter().enumerate() {
        if *places.entry(&step.id.value).or_insert(place) != place {
            let message = format!("there are two steps {}", step.id.value);
            found.problem(step.id.span, message, "give this one a number that no step has had");
        }
    }
    let mut parents = vec![Vec::new(); steps.len()];
    for (step, of_step) in steps.iter().zip(&mut parents) {
        let id = &step.id.value;
        for Spanned { value: parent, span } in &step.parents {
            if found.is_full() {
                break;
            }
            let Some(&place) = places.get(parent) else {
                let help = suggest(parent, steps.iter().map(|step| &step.id.value));
                found.problem(*span, format!("{id}: the parent {parent} is not a step"), help);
                continue;
            };
            let of_parent = effective(&steps[place].viewports, viewports);
            let mut own = effective(&step.viewports, viewports).into_iter();
            if let Some(missed) = own.find(|viewport| !of_parent.contains(viewport)) {
                let message = format!("{id} runs at {missed}, but its parent {parent} does not");
                found.problem(*span, message, "change the `Viewports:` line of one of the two");
            }
            if !of_step.contains(&place) {
                of_step.push(place);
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

/// A line that lets a role in, below a parent that keeps it out, is never run.
pub(super) fn unreached_role_lines(project: &Project, runbook: &Runbook, found: &mut Findings) {
    let children = runbook.steps.iter().enumerate().filter(|(_, step)| !step.parents.is_empty());
    let lines =
        children.flat_map(|(step, own)| (0..own.role_lines.len()).map(move |line| (step, line)));
    let mut unreached: HashSet<_> = lines
        .filter(|&(step, line)| !runbook.steps[step].role_lines[line].outcome.value.closes_branch())
        .collect();
    if unreached.is_empty() || !found.problems.is_empty() {
        return;
    }
    for (_, cell) in
        Plan::new(project, runbook).cells().filter(|(_, cell)| cell.closed_by.is_none())
    {
        cell.line.map(|line| unreached.remove(&(cell.step, line)));
    }
    for (step, line) in unreached {
        let (id, role) =
            (&runbook.steps[step].id.value, &runbook.steps[step].role_lines[line].role);
        found.warn(
            role.span,
            format!("{id}: this line for {} never applies", role.value),
            "a parent closes the branch for the role, or other lines take all its cases",
        );
    }
}
