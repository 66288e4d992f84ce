//! Text that no cell runs, or that tells no cell from another. It reads as proven, and is not.

use runbook_core::diagnostic::{Diagnostic, Span};

use super::expectation::{Expectation, FollowUp};
use super::fault::{Fault, PassFault, Passes};
use super::step::{StepKind, StepScript};
use super::{misspelt_absence, role_block};
use crate::syntax::{Part, Step, StepReach};
use crate::text::is_note;
use crate::{Outcome, Runbook};

/// Adds the faults that concern single cells to their steps, and gives those that concern passes.
pub(super) fn refuse(runbook: &Runbook, scripts: &mut [StepScript]) -> Vec<PassFault> {
    let mut faults = unbuilt_cases(runbook);
    let steps = runbook.steps.iter().zip(&runbook.reach.steps);
    for (index, ((step, reach), script)) in steps.zip(scripts).enumerate() {
        if !reach.runs() {
            faults.push(PassFault { passes: Passes::WithStep(index), fault: never_runs(step) });
        } else if script.by_hand.is_none() {
            refuse_common_text(step, reach, script);
            refuse_plain_partial(step, script);
            refuse_plain_denial(step, script);
        }
    }
    faults
}

fn never_runs(step: &Step) -> Fault {
    let message =
        format!("{} never runs: each of its roles is denied in a parent step", step.id.value);
    let help = "to check that a denied request changed nothing, put a read-back on the denied role's \
         line; or change `Parents:`";
    Diagnostic::new(step.id.span, message).help(help).into()
}

fn unbuilt_cases(runbook: &Runbook) -> Vec<PassFault> {
    let mut faults = Vec::new();
    for bullet in &runbook.preconditions {
        let is_noted = matches!(&bullet.parts[..], [Part::Prose(text)] if is_note(text.as_str()));
        if let Some(case) = &bullet.case
            && runbook.reach.unbuilt_cases.contains(&case.value)
            && !is_noted
        {
            let name = &case.value;
            let message =
                format!("no pass runs the case {name}, since no role differs between the cases");
            let help = format!(
                "say what differs, with `Cases:` on a step or a role line `in {name}`; or give a role a permission for one case in roles.json; or remove the case"
            );
            faults.push(Fault::from(Diagnostic::new(case.span, message).help(help)).into());
        }
    }
    faults
}

/// Only a role that is let in gets the text under `Expected:`. In a ui step, that text also says
/// what the denied role is kept from, as the format asks, so there it may stay.
fn refuse_common_text(step: &Step, reach: &StepReach, script: &mut StepScript) {
    let Some(api) = script.as_api().filter(|_| !reach.lets_someone_in) else { return };
    let first_claim = first_claim(&api.expected.common);
    let first_fault = script.role_remarks.common.faults.first().map(|fault| fault.diagnostic.span);
    if let Some(span) = first_claim.or(first_fault) {
        let message = format!("this is never checked, since {} allows no role", step.id.value);
        let help = "only `allowed` and `partial` get the text under `Expected:`; indent it under a role line, or add a role that is allowed";
        script.remarks.fault(span, message, help);
    }
}

fn first_claim(expected: &Expectation) -> Option<Span> {
    let block = expected.checks.body.as_ref().map(|body| body.span);
    let phrase = expected.checks.phrases.first().map(|phrase| phrase.span);
    block.or(phrase).or(expected.follow_ups.first().map(FollowUp::span))
}

/// A `partial` that checks only what `allowed` does would pass for a role that gets everything.
fn refuse_plain_partial(step: &Step, script: &mut StepScript) {
    for (index, line) in step.role_lines.iter().enumerate() {
        if line.outcome.value != Outcome::Partial {
            continue;
        }
        let differs = match &script.kind {
            StepKind::Api(api) => differs(&api.expected.lines[index], &api.expected.common),
            StepKind::Ui(ui) => ui.expected.lines[index].len() > ui.expected.common.len(),
        };
        let remarks = &mut script.role_remarks.lines[index];
        if let StepKind::Api(api) = &script.kind {
            let (own, common) = (&api.expected.lines[index], &api.expected.common);
            remarks.fault_if(misspelt_absence::refuse(&own.checks, &common.checks));
        }
        if !differs && remarks.faults.is_empty() {
            let message =
                format!("this line would also pass if {} got the full response", line.role.value);
            let has_block = line.parts.iter().any(|part| matches!(part, Part::Block(_)));
            let help = if has_block && matches!(script.kind, StepKind::Api(_)) {
                "what a block leaves out is not checked; name it, as in `\"salary\": \
                 \"<absent>\"`, or introduce the block with `with exactly`"
            } else {
                "say what is left out, as in \"The body has no `salary` key.\", or write `allowed`"
            };
            remarks.fault(line.outcome.span, message, help);
        }
    }
}

/// Where a refusal has the status of a success, as with GraphQL or a redirect, more must be checked.
fn refuse_plain_denial(step: &Step, script: &mut StepScript) {
    let StepKind::Api(api) = &script.kind else { return };
    let common = &api.expected.common;
    let Some(success) = common.checks.status.map(|status| status.value) else { return };
    for (index, line) in step.role_lines.iter().enumerate() {
        let expected = &api.expected.lines[index];
        let Some(status) = expected.checks.status else { continue };
        let may_be_success =
            !status.value.all(|it| it.as_u16() >= 400 || !success.allows(it.as_u16()));
        let remarks = &mut script.role_remarks.lines[index];
        if line.outcome.value == Outcome::Denied
            && may_be_success
            && expected.checks.phrases.is_empty()
            && expected.follow_ups.is_empty()
            && !block_differs(expected, common)
            && remarks.faults.is_empty()
        {
            let message = format!(
                "this line cannot tell a refusal from success, since a role that is allowed gets {success} too"
            );
            let help = "say what only a refusal has, as in \"The `Location` header is `/login`.\" or \"`errors` has 1 item.\"";
            remarks.fault(status.span, message, help);
        }
    }
}

fn differs(line: &Expectation, common: &Expectation) -> bool {
    let status_differs = match (line.checks.status, common.checks.status) {
        (Some(status), Some(other)) => !other.value.all(|it| status.value.allows(it.as_u16())),
        (status, _) => status.is_some(),
    };
    let is_common = |claim: &FollowUp| common.follow_ups.iter().any(|it| it.span() == claim.span());
    status_differs
        || block_differs(line, common)
        || line.checks.phrases.len() > common.checks.phrases.len()
        || line.follow_ups.iter().any(|claim| !is_common(claim))
}

fn block_differs(line: &Expectation, common: &Expectation) -> bool {
    match (&line.checks.body, &common.checks.body) {
        (Some(block), Some(other)) => !role_block::accepts(block, other),
        (block, _) => block.is_some(),
    }
}
