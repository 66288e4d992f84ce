//! One api cell: its request, its response, and the claims around them.

use runbook_format::PlannedCell;
use runbook_format::script::{ApiStep, FollowUp};

use crate::Result;
use crate::pass::PassState;
use crate::user_code::{StepRequest, UserCode};

pub(super) async fn run(
    step: &ApiStep,
    cell: PlannedCell,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let mut request = StepRequest::AsWritten;
    for claim in &step.before {
        request = code.before_request(claim, request).await?;
    }
    let request = match request {
        StepRequest::Changed(request) => *request,
        StepRequest::AsWritten | StepRequest::OutOfReach => pass.step_request()?,
    };
    let expected = step.expected.of(cell);
    let line = step.request.as_ref().map(|written| written.target.span).unwrap_or_default();
    let response = code.checker(pass).exchange(request, &expected.checks).await;
    let response = response.map_err(|error| error.at(line))?;
    for follow_up in &expected.follow_ups {
        match follow_up {
            // Boxed, so that the future of a step with no read-back stays small.
            FollowUp::ReadBack(read_back) => {
                Box::pin(code.checker(pass).read_back(read_back)).await?
            }
            FollowUp::Covered(claim) => code.covers(claim, Some(response.clone())).await?,
        }
    }
    Ok(())
}
