//! A step that a `#[step]` function runs. Each of its claims that has a function still runs.

use std::time::Duration;

use runbook_format::script::{Covered, FollowUp, Preparation};
use tokio::task::block_in_place;

use super::arguments::Call;
use super::pass::{Change, Function, Pass, StepRequest, changed};
use crate::error::refuse_faults;
use crate::pass::{Checker, UserThread, retry};
use crate::runtime::guarded;
use crate::{Error, Request, Response, Result};

impl Pass {
    /// For a `#[step]`: holds a response against the role's status, `json` block and built-in
    /// phrases, and captures from it. Then it sends the read-backs and calls the `#[covers]`
    /// functions, in the order written.
    pub async fn check(&self, response: &Response) -> Result {
        if self.response.is_some() {
            return Err(Error::blocked("`pass.check` would call this function again")
                .help("it is for a `#[step]`; here the response has been checked already"));
        }
        let expected = self.expectation().filter(|expected| expected.checks.status.is_some());
        let Some((expected, cell)) = expected.zip(self.context().cell()) else {
            return Err(Error::blocked("the step states no status to check against"));
        };
        refuse_faults(self.context().script.steps[cell.step].expectation_faults(cell))?;
        self.by_hand.borrow_mut().has_checked = true;
        let mut checker = Checker { pass: self.state(), user: &mut &*self };
        let checks =
            checker.prepare(&expected.checks, self.state().step_request().ok().as_ref())?;
        checker.check(&checks, response).await?;
        for follow_up in &expected.follow_ups {
            match follow_up {
                // The step checks the calls itself, when its function has returned.
                FollowUp::Call(_) => {}
                FollowUp::ReadBack(read_back) => checker.read_back(read_back).await?,
                FollowUp::Covered(claim) => self.check_claim(claim, Some(response.clone())).await?,
                FollowUp::Wait(time) => tokio::time::sleep(time.value).await,
            }
        }
        Ok(())
    }

    /// Calls a `#[step]` function, and the functions of the claims that it did not come to.
    pub(super) fn run_by_hand(&mut self, function: &Function) -> Result {
        self.by_hand.take();
        let has_request = self.context().api_step().is_some_and(|step| step.request.is_some());
        let wait = self.context().wait();
        if !has_request {
            for claim in self.claims_before() {
                wait.block_on(self.for_claim().prepare(claim, self))?;
            }
            wait.block_on(self.read_before())?;
        }
        let call = Call::new(self.state());
        function(self, &call)?;
        let done = self.by_hand.take();
        if let Some(claim) = self.claims_before().first().filter(|_| has_request && !done.has_sent)
        {
            let message = "this claim's function did not run, since the `#[step]` function never calls `pass.send()`";
            let help = "send the request with it; or, if the `#[step]` function checks this itself, \
                 start the text with `Note:`";
            return Err(Error::blocked(message).help(help).at(claim.span()));
        }
        if let Some(expected) = self.expectation().filter(|_| !done.has_checked) {
            for follow_up in &expected.follow_ups {
                match follow_up {
                    FollowUp::Covered(claim) => {
                        wait.block_on(self.check_claim(claim, done.last_response.clone()))?
                    }
                    FollowUp::Wait(time) => wait.block_on(pause(time.value))?,
                    FollowUp::ReadBack(_) | FollowUp::Call(_) => {}
                }
            }
        }
        Ok(())
    }

    /// The request of one `pass.send()`. `filled` is the `http` block as it was at that call.
    pub(super) async fn prepare_to_send(
        &self,
        filled: Result<Request>,
        changes: Vec<Change>,
    ) -> Result<Request> {
        // Only the step's own function runs the claims. One of theirs would call itself again.
        let is_in_claim =
            self.response.is_some() || !matches!(self.request, StepRequest::OutOfReach);
        let claims = if is_in_claim { &[] } else { self.claims_before() };
        self.by_hand.borrow_mut().has_sent = true;
        if let (Ok(request), []) = (filled, claims) {
            if !is_in_claim {
                self.read_before().await?;
            }
            return changed(request, changes);
        }
        let mut inner = self.for_claim();
        (inner.request, inner.changes) = (StepRequest::AsWritten, changes);
        for claim in claims {
            inner.prepare(claim, self).await?;
        }
        if !is_in_claim {
            self.read_before().await?;
        }
        if let StepRequest::Changed(request) = std::mem::take(&mut inner.request) {
            return Ok(*request);
        }
        (&*self).sign_in(&self.context().caller()).await?;
        inner.fill_step_request()
    }

    fn claims_before(&self) -> &[Preparation] {
        self.context().api_step().map_or(&[], |step| &step.before)
    }

    async fn prepare(&mut self, claim: &Preparation, outer: &Self) -> Result {
        match claim {
            Preparation::Covered(claim) => self.run_nested(claim, outer),
            Preparation::Wait(time) => pause(time.value).await,
        }
    }

    /// Sends the first request of each `is unchanged`.
    async fn read_before(&self) -> Result {
        let Some(expected) = self.expectation() else { return Ok(()) };
        Checker { pass: self.state(), user: &mut &*self }.read_before(expected.read_backs()).await
    }

    async fn check_claim(&self, claim: &Covered, response: Option<Response>) -> Result {
        let mut inner = self.for_claim();
        inner.response = response;
        retry(claim.within, &self.state().transcript, async || inner.run_nested(claim, self)).await
    }

    /// A claim's function may take `&mut Pass`, while the step's function holds this one.
    fn for_claim(&self) -> Self {
        let mut inner = Self::new(self.parts.clone());
        inner.function_state.clone_from(&self.function_state);
        inner
    }

    /// Calls a claim's function from within that of `outer`, which may be async.
    fn run_nested(&mut self, claim: &Covered, outer: &Self) -> Result {
        // Caught here, so that the failure points at the claim and what it deferred is kept.
        let result = block_in_place(|| guarded(|| self.run_claim(claim)));
        outer.deferred.borrow_mut().extend(self.deferred.take());
        result.map_err(|error| error.at(claim.span))
    }
}

async fn pause(time: Duration) -> Result {
    tokio::time::sleep(time).await;
    Ok(())
}
