//! The files and the services that a runbook names must exist.

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::spelling::near_miss;

use super::api::ApiStep;
use super::expectation::Expectation;
use super::fault::Fault;
use super::setup::SetupRequest;
use super::step::{StepKind, StepScript};
use super::ui::UiClaim;
use crate::phrases::api::{Check, Checks};
use crate::request::{Body, Request};
use crate::{Attachment, Runbook};

/// Gives the step a fault for each that is missing.
pub(super) fn refuse_in_step(step: &mut StepScript, runbook: &Runbook) {
    let of_given: Vec<_> = step.given_requests().flat_map(|it| of_setup(it, runbook)).collect();
    step.setup_remarks.faults.extend(of_given);
    if let StepKind::Ui(ui) = &step.kind {
        for (claims, remarks) in ui.expected.iter().zip(step.role_remarks.iter_mut()) {
            for claim in claims {
                if let UiClaim::ReadBack(read_back) = claim {
                    remarks.faults.extend(of_checks(&read_back.checks, runbook));
                }
            }
        }
    }
    let StepKind::Api(api) = &step.kind else { return };
    let ApiStep { request, expected, .. } = &**api;
    if let Some(request) = request {
        step.remarks.faults.extend(of_request(request, runbook));
    }
    for (expected, remarks) in expected.iter().zip(step.role_remarks.iter_mut()) {
        remarks.faults.extend(of_expectation(expected, runbook));
    }
}

pub(super) fn of_setup(setup: &SetupRequest, runbook: &Runbook) -> Vec<Fault> {
    [of_request(&setup.request, runbook), of_checks(&setup.checks, runbook)].concat()
}

fn of_expectation(expected: &Expectation, runbook: &Runbook) -> Vec<Fault> {
    let mut faults = of_checks(&expected.checks, runbook);
    for read_back in expected.read_backs() {
        faults.extend(of_request(&read_back.request, runbook));
        faults.extend(of_checks(&read_back.checks, runbook));
    }
    faults
}

fn of_request(request: &Request, runbook: &Runbook) -> Vec<Fault> {
    let mut faults = Vec::new();
    if let Some(service) = &request.service {
        faults.extend(unknown_service(service, request.target.span, runbook));
    }
    if let Some(body) = &request.body
        && let Body::File(path) = &body.value
    {
        let help = "the path starts at the runbook's folder; to send a text that starts with `@`, write that as \\u0040";
        faults.extend(missing_file(path, body.span, runbook).map(|it| it.help(help).into()));
    }
    faults
}

fn of_checks(checks: &Checks, runbook: &Runbook) -> Vec<Fault> {
    let mut faults = Vec::new();
    for phrase in &checks.phrases {
        if let Check::BodyIsFile(file) = &phrase.value
            && let Some(problem) = missing_file(&file.path, phrase.span, runbook)
        {
            faults.push(problem.help("the path starts at the runbook's folder").into());
        }
    }
    faults
}

fn missing_file(path: &str, span: Span, runbook: &Runbook) -> Option<Diagnostic> {
    let file = Attachment::new(runbook, path);
    let error = file.locate().err()?;
    Some(Diagnostic::new(span, format!("cannot read {}: {error}", file.path.display())))
}

fn unknown_service(name: &str, span: Span, runbook: &Runbook) -> Option<Fault> {
    if runbook.services.iter().any(|known| known == name) {
        return None;
    }
    let help = match near_miss(name, runbook.services.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `<{meant}>`?"),
        None => format!(
            "give `harness.services.{name}` its base URL in the config, or start the target with `/`"
        ),
    };
    Some(Diagnostic::new(span, format!("`<{name}>` is not a configured service")).help(help).into())
}
