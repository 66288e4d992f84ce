//! Holds a runbook's body against its frontmatter: the roles, the cases and the viewports.

use std::collections::HashSet;

use runbook_core::diagnostic::Spanned;

use crate::findings::Findings;
use crate::syntax::{Audience, Frontmatter, RoleLine, Runbook, Step, limited_to};
use crate::words::suggest;
use crate::{Outcome, Plan, Project, Status, Surface, reach};

/// Also works out the [`Runbook::reach`] of a runbook that is valid.
pub(crate) fn check(project: &Project, runbook: &mut Runbook, found: &Findings) {
    let front = &runbook.front;
    for step in &runbook.steps {
        limit(step, "Roles", &step.roles, &front.roles, found);
        limit(step, "Cases", &step.cases, &front.cases, found);
        limit(step, "Viewports", &step.viewports, &front.viewports, found);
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
    if runbook.runs_unasked()
        && let Some(warning) = runbook.nothing_to_run()
    {
        found.warnings.push(warning);
    }
    for &span in &runbook.strays {
        found.warn(
            span,
            "this text is outside any step",
            "a step runs from `### S01. <title>` to the next heading",
        );
    }
    // This needs a plan, which only a valid runbook has.
    if found.problems.is_empty() {
        runbook.reach = reach::of(runbook, &Plan::new(project, runbook));
        unreached_role_lines(runbook, found);
    }
}

/// A step's `Roles:`, `Cases:` or `Viewports:` line may name only those of the runbook.
fn limit<T: AsRef<str> + PartialEq>(
    step: &Step,
    label: &str,
    written: &[Spanned<T>],
    of_runbook: &[T],
    found: &Findings,
) {
    for item in written.iter().filter(|item| !of_runbook.contains(&item.value)) {
        let (id, name, kind) = (&step.id.value, item.value.as_ref(), label.to_lowercase());
        let message = format!("{id}: {label}: \"{name}\" is not one of the runbook's {kind}");
        found.problem(item.span, message, suggest(name, of_runbook));
    }
}

fn role_lines(front: &Frontmatter, step: &Step, found: &Findings) {
    if step.role_lines.is_empty() {
        return;
    }
    let id = &step.id.value;
    let (roles, cases) =
        (limited_to(&step.roles, &front.roles), limited_to(&step.cases, &front.cases));
    let mut seen = HashSet::new();
    let mut last_everyone = None;
    for RoleLine { role: Spanned { value: role, span }, audience, cases: named, outcome, .. } in
        &step.role_lines
    {
        // What is wrong with such a line is the same for each role.
        if *audience == Audience::Everyone && last_everyone.replace(span) == Some(span) {
            continue;
        }
        if !roles.contains(&role) {
            let message =
                format!("{id}: role line for \"{role}\", which is not one of the step's roles");
            found.problem(*span, message, suggest(role, roles.iter().copied()));
        }
        let role = if *audience == Audience::Everyone { "everyone" } else { role.as_str() };
        if front.surface == Surface::Api
            && matches!(outcome.value, Outcome::Hidden | Outcome::ReadOnly)
        {
            let message = format!("{id}: {} is not an outcome of an api step", outcome.value);
            found.problem(outcome.span, message, "choose from allowed, denied, partial");
        }
        if named.is_empty() && !seen.insert((role, audience, None)) {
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
            } else if !seen.insert((role, audience, Some(case))) {
                found.problem(
                    *span,
                    format!("{id}: two role lines for {role} in {case}"),
                    "join them",
                );
            }
        }
    }
}

fn case_lines(runbook: &Runbook, found: &Findings) {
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
    let span = list.map(|list| list.span).or(front.spans.cases_entry).unwrap_or(front.spans.open);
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

/// Warns of a role line that no cell runs, as below a parent that keeps the role out.
fn unreached_role_lines(runbook: &Runbook, found: &Findings) {
    for (step, reach) in runbook.steps.iter().zip(&runbook.reach.steps) {
        // The roles of an `everyone` share one span, and it is enough that one of them is reached.
        let lines = || step.role_lines.iter().zip(&reach.lines);
        let mut settled: HashSet<_> =
            lines().filter(|(_, applies)| **applies).map(|(line, _)| line.role.span).collect();
        for line in step.role_lines.iter().filter(|line| settled.insert(line.role.span)) {
            let role = &runbook.source.text[line.role.span.range()].to_ascii_lowercase();
            found.warn(
                line.role.span,
                format!("{}: this line for {role} never applies", step.id.value),
                "the role is denied in a parent step, or other role lines cover all its cases; \
                 remove this line, or change `Parents:`",
            );
        }
    }
}
