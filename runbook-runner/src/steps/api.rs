//! One api cell: its request, its response, and the claims around them.

use runbook_core::diagnostic::Span;
use runbook_format::script::{ApiStep, FollowUp, Preparation};
use runbook_format::{Outcome, PlannedCell};

use super::outbound::Outbound;
use super::{call_claims, denial, visitor};
use crate::pass::{PassState, Refusal, UserThread};
use crate::user_code::{StepRequest, UserCode};
use crate::{Error, Request, Result};

/// What is rare is boxed, so that the future of a plain step stays small.
pub(super) async fn run(
    step: &ApiStep,
    cell: PlannedCell,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let outbound = Outbound::of(pass);
    let (request, line) = (prepare(step, pass, code).await?, request_line(step));
    if denial::needs_a_look(step, pass) {
        let looked = Box::pin(denial::before_request(step, &request, pass, code)).await;
        looked.map_err(|error| error.at(line))?;
    }
    let expected = step.expected.of(cell);
    code.checker(pass).read_before(expected.read_backs()).await?;
    if let Some(outbound) = outbound {
        let begun = Box::pin(outbound.begin_request(step, cell, &request, code)).await;
        begun.map_err(|error| error.at(line))?;
    }

    let denied = (cell.outcome == Outcome::Denied).then(|| request.clone());
    let lesser = (cell.outcome == Outcome::Partial).then(|| request.clone());
    let answer = code.checker(pass).exchange(request, &expected.checks).await;
    let answer = answer.map_err(|error| error.at(line))?;
    let response = answer.response;
    if let Err(error) = answer.result {
        if let Some(written) = &step.request {
            pass.observe(written, &expected.checks, &response, &error);
        }
        // A role that got in has made what an allowed one makes, and Cleanup needs its names.
        if let Some(request) = denied.filter(|request| request.is_write() && response.is_success())
        {
            let common = &step.expected.common().checks;
            Box::pin(code.checker(pass).only_capture(common, &request, &response)).await?;
        }
        return Err(error.at(line));
    }
    if let Some(request) = &denied {
        Box::pin(denial::refuse_leak(step, request, &response, pass, code)).await?;
    }
    if code.checker(pass).is_mutating() && denied.is_none() {
        Box::pin(code.checker(pass).mutate(&expected.checks, &response, line)).await?;
        if cell.outcome == Outcome::Allowed {
            Box::pin(code.checker(pass).give_to_partial_roles(step, cell, &response, line)).await?;
        }
    }
    for follow_up in &expected.follow_ups {
        match follow_up {
            FollowUp::ReadBack(read_back) => {
                Box::pin(code.checker(pass).read_back(read_back)).await?
            }
            FollowUp::Call(claim) => Box::pin(call_claims::expect(claim, pass, code)).await?,
            FollowUp::Covered(claim) => code.covers(claim, Some(response.clone())).await?,
            FollowUp::Wait(time) => tokio::time::sleep(time.value).await,
        }
    }
    if let Some(request) = denied {
        if let Some(outbound) = outbound {
            Box::pin(outbound.begin_control()).await?;
        }
        // After redirects, it was the last request that was refused.
        let request = response.redirected().cloned().unwrap_or(request);
        let refusal = Refusal { request, status: response.status() };
        let span = expected.checks.status.map_or(line, |status| status.span);
        let controlled = Box::pin(denial::require_controls(step, cell, refusal, pass, code)).await;
        controlled.map_err(|error| error.at(span))?;
    }
    if let Some(request) = lesser {
        let control = visitor::rule_out(&expected.checks, request, pass, code);
        Box::pin(control).await.map_err(|error| error.at(line))?;
    }
    Ok(())
}

/// Runs the claims above `Expected:`, and gives the request as they leave it.
pub(super) async fn prepare(
    step: &ApiStep,
    pass: &PassState,
    code: &mut UserCode,
) -> Result<Request> {
    if let Some(outbound) = Outbound::of(pass) {
        outbound.begin_setup();
    }
    let mut request = StepRequest::AsWritten;
    for claim in &step.before {
        match claim {
            Preparation::Covered(claim) => request = code.before_request(claim, request).await?,
            Preparation::Wait(time) => tokio::time::sleep(time.value).await,
        }
    }
    // The sign-in function may bind names that the request or its checks read.
    code.sign_in(&pass.context.caller()).await.map_err(|error| error.at(request_line(step)))?;
    match request {
        StepRequest::Changed(request) => Ok(*request),
        StepRequest::AsWritten | StepRequest::OutOfReach => pass.step_request(),
    }
}

fn request_line(step: &ApiStep) -> Span {
    step.request.as_ref().map(|written| written.target.span).unwrap_or_default()
}

/// A step that the `#[step]` function at this index runs.
pub(super) async fn run_by_hand(
    function: usize,
    step: &ApiStep,
    cell: PlannedCell,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    if let Some(span) = step.expected.of(cell).checks.open_status {
        let error = Error::failed("the step does not say yet what it expects");
        return Err(error.help("write its status in the place of the `?`").at(span));
    }
    let Some(outbound) = Outbound::of(pass) else { return code.step(function).await };
    outbound.begin_step(step, cell)?;
    code.step(function).await?;
    Box::pin(outbound.check_claims(step, cell, code)).await?;
    if cell.outcome == Outcome::Denied {
        Box::pin(outbound.begin_control()).await?;
    }
    Ok(())
}
