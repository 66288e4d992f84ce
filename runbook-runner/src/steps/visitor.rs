//! Where `anonymous` gets in too, an app may take someone whose token it does not know for a
//! visitor. The visitor's response would then pass for that of a `partial` role.

use runbook_format::script::ApiStep;
use runbook_format::{Outcome, PlannedCell};

use super::outbound::Outbound;
use crate::pass::{Control, PassState};
use crate::user_code::UserCode;
use crate::{Request, Response, Result};

/// Whether the cell needs [`rule_out`].
pub(super) fn may_be_one(cell: PlannedCell, pass: &PassState) -> bool {
    cell.outcome == Outcome::Partial && !anonymous_lines(cell, pass).is_empty()
}

fn anonymous_lines(cell: PlannedCell, pass: &PassState) -> &[Option<usize>] {
    &pass.context.runbook.reach.steps[cell.step].anonymous_lines
}

/// After the cell's own checks have passed. `request` is as it was before it was signed.
pub(super) async fn rule_out(
    step: &ApiStep,
    cell: PlannedCell,
    (request, response): (Request, &Response),
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let Some(control) = Control::of(pass, &request.account) else { return Ok(()) };
    let mut fits_a_visitor = false;
    for &line in anonymous_lines(cell, pass) {
        let checks = &step.expected.of(PlannedCell { line, ..cell }).checks;
        fits_a_visitor |= code.checker(pass).would_pass(checks, response).await?;
    }
    if !fits_a_visitor {
        return Ok(());
    }
    if let Some(outbound) = Outbound::of(pass) {
        outbound.begin_control().await?;
    }
    // A write is not sent again, since nothing would clean up after it.
    if !request.is_write() && control.is_open().await {
        let stranger = pass.accounts.send_as_stranger(request.clone()).await?;
        let checks = &step.expected.of(cell).checks;
        let says_who_asked = !matches!(stranger.status(), 408 | 429 | 500..);
        if says_who_asked && !code.checker(pass).would_pass(checks, &stranger).await? {
            control.note_signed_in().await;
        }
    }
    control.require_unlike_a_visitor().await
}
