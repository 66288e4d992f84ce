//! The set-up of one step.

use runbook_format::script::{Given, Preparation};

use super::outbound::Outbound;
use super::setup::{self, MayBeGone};
use crate::Result;
use crate::pass::PassState;
use crate::user_code::{StepRequest, UserCode};

/// A request that fails blocks the cell, since the step itself was never tried.
pub(super) async fn run(all: &[Given], pass: &PassState, code: &mut UserCode) -> Result {
    if let Some(outbound) = Outbound::of(pass) {
        outbound.begin_setup();
    }
    for given in all {
        match given {
            Given::Request(request) => {
                let sent = setup::send(request, MayBeGone::Never, pass, code).await;
                sent.map_err(|error| error.within("Given").into_blocked())?;
            }
            Given::Claim(Preparation::Covered(claim)) => {
                code.before_request(claim, StepRequest::OutOfReach).await?;
            }
            Given::Claim(Preparation::Wait(time)) => tokio::time::sleep(time.value).await,
        }
    }
    pass.transcript.start_anew();
    Ok(())
}
