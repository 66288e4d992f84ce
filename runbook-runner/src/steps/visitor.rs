//! An app may take someone whose token it does not know for a visitor. The visitor's response would
//! then pass for that of a `partial` role.

use runbook_format::phrases::api::Checks;

use super::outbound::Outbound;
use crate::pass::{Control, PassState};
use crate::user_code::UserCode;
use crate::{Request, Result};

/// After the cell's own `checks` have passed. `request` is as it was before it was signed.
pub(super) async fn rule_out(
    checks: &Checks,
    request: Request,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let Some(control) = Control::of(pass, &request.account) else { return Ok(()) };
    let has_whoami = pass.context.environment.project.config.harness.whoami.is_some();
    // A write is not sent again, since nothing would clean up after it.
    if control.is_signed_in().await || request.is_write() && !has_whoami {
        return Ok(());
    }
    if let Some(outbound) = Outbound::of(pass) {
        outbound.begin_control().await?;
    }
    if !has_whoami {
        let Ok(stranger) = pass.accounts.send_as_stranger(request.clone()).await else {
            return Ok(());
        };
        if !code.checker(pass).would_pass(checks, &stranger).await? {
            if stranger.status() == 401 {
                control.note_signed_in().await;
            }
            return Ok(());
        }
    }
    control.require_unlike_a_visitor().await
}
