//! The app's calls to its upstreams, from the start of a pass to its end: which stubs answer, and
//! when the calls are looked at.

use std::time::{Duration, Instant};

use runbook_format::PlannedCell;
use runbook_format::script::{ApiStep, CallClaim, SetupCalls, Stub};

use super::call_claims::{self, DEFAULT_WAIT, When};
use crate::error::refuse_faults;
use crate::http::{Values, fill_json};
use crate::mock::{FilledStub, PassUpstreams, Route, Stage};
use crate::pass::{PassState, UserThread};
use crate::user_code::UserCode;
use crate::{Request, Result};

/// How long a step waits for calls that the app makes after it has replied.
const AFTER_A_STEP: Duration = Duration::from_millis(100);
/// The same after Preconditions, the last step and Cleanup.
const AFTER_A_SECTION: Duration = Duration::from_millis(250);

/// The upstreams of one pass, in a project that has some.
#[derive(Clone, Copy)]
pub(super) struct Outbound<'a> {
    pass: &'a PassState,
    upstreams: &'a PassUpstreams,
}

impl<'a> Outbound<'a> {
    pub(super) fn of(pass: &'a PassState) -> Option<Self> {
        Some(Self { pass, upstreams: pass.context.upstreams.get()? })
    }

    /// Before the app starts.
    pub(super) async fn open(pass: &PassState) -> Result {
        let context = &pass.context;
        let environment = &context.environment;
        if let Some(mocks) = environment.app.upstreams_for_pass(&environment.project).await? {
            let title = format!("{}{}", context.runbook.id, context.plan.key.suffix());
            let secrets = environment.secrets.clone();
            context.upstreams.get_or_init(|| PassUpstreams::join(mocks, title, secrets));
        }
        Outbound::refresh_stubs(pass);
        Ok(())
    }

    /// During Preconditions, each of their stubs answers as soon as its names have values.
    pub(super) fn refresh_stubs(pass: &PassState) {
        let Some(outbound) = Outbound::of(pass) else { return };
        let stubs = outbound.setup_calls().flat_map(|calls| &calls.stubs);
        let filled = stubs.filter_map(|stub| outbound.fill(stub).ok()).collect();
        let claimed = outbound.routes(outbound.setup_calls().flat_map(|calls| &calls.claims));
        let mut current = outbound.upstreams.stubs();
        (current.of_pass, current.claimed) = (filled, claimed);
    }

    /// `result` is that of the app's start and of Preconditions.
    pub(super) async fn end_preconditions(self, mut result: Result, code: &mut UserCode) -> Result {
        Outbound::refresh_stubs(self.pass);
        let claims: Vec<_> = self.setup_calls().flat_map(|calls| &calls.claims).collect();
        for stub in self.setup_calls().flat_map(|calls| &calls.stubs) {
            result = result.and_then(|()| self.fill(stub).map(drop));
            result = result.and_then(|()| self.require_told([stub], []));
        }
        result = result.and_then(|()| self.require_told([], claims.iter().copied()));
        for claim in &claims {
            if result.is_ok() {
                result = call_claims::expect(claim, self.pass, code).await;
            }
        }
        if !self.pass.context.script.preconditions.is_empty() || code.module.code.has_preconditions
        {
            self.pause(AFTER_A_SECTION).await;
        }
        self.end(When::InPreconditions, &claims, result)
    }

    /// What comes before a step's request is set-up: sign-in, and the functions above `Expected:`.
    pub(super) fn begin_setup(self) {
        self.upstreams.stubs().stage = Stage::Setup;
    }

    /// The step's request is about to be sent.
    pub(super) async fn begin_request(
        self,
        step: &ApiStep,
        cell: PlannedCell,
        request: &Request,
        code: &mut UserCode,
    ) -> Result {
        code.sign_in(&request.account).await?;
        self.pass.accounts.credentials(&request.account).await?;
        self.require_told(&step.stubs, step.expected.of(cell).calls())?;
        self.begin_step(step, cell)
    }

    /// From here on, the calls are the step's.
    pub(super) fn begin_step(self, step: &ApiStep, cell: PlannedCell) -> Result {
        self.end(When::BeforeTheRequest, &[], Ok(()))?;
        let filled = step.stubs.iter().map(|stub| self.fill(stub)).collect::<Result<_>>()?;
        let claimed = self.routes(step.expected.of(cell).calls());
        let mut stubs = self.upstreams.stubs();
        stubs.stage = if cell.outcome.closes_branch() { Stage::Closed } else { Stage::LetIn };
        (stubs.of_step, stubs.claimed) = (filled, claimed);
        Ok(())
    }

    /// After a `#[step]` function, which has no way to check the calls itself.
    pub(super) async fn check_claims(
        self,
        step: &ApiStep,
        cell: PlannedCell,
        code: &mut UserCode,
    ) -> Result {
        self.require_told(&step.stubs, step.expected.of(cell).calls())?;
        for claim in step.expected.of(cell).calls() {
            refuse_faults(self.pass.context.script.steps[cell.step].expectation_faults(cell))?;
            call_claims::expect(claim, self.pass, code).await?;
        }
        Ok(())
    }

    /// The cell's own checks have passed, and a control may send requests.
    pub(super) async fn begin_control(self) -> Result {
        if self.upstreams.stubs().stage == Stage::LetIn {
            call_claims::expect_stubs_used(&self.claims_of_cell(), self.pass).await?;
        }
        self.pause_after_step().await;
        let audited =
            call_claims::audit(When::InTheStep, &self.claims_of_cell(), self.pass, Ok(()));
        self.upstreams.stubs().stage = Stage::Control;
        audited
    }

    /// `result` is that of all the cell's other checks.
    pub(super) async fn end_step(self, mut result: Result) -> Result {
        let (stage, claims) = (self.upstreams.stubs().stage, self.claims_of_cell());
        if stage == Stage::LetIn && result.is_ok() {
            result = call_claims::expect_stubs_used(&claims, self.pass).await;
        }
        if result.is_ok() && claims.iter().any(|claim| claim.request.is_none()) {
            self.upstreams.stubs().silent_since = Some(Instant::now());
        }
        self.pause_after_step().await;
        match stage {
            Stage::Setup => self.end(When::BeforeTheRequest, &[], result),
            Stage::LetIn | Stage::Closed => self.end(When::InTheStep, &claims, result),
            Stage::Control => self.end(When::InTheControl, &[], result),
        }
    }

    /// A probe's request may have made the app call out, and no sentence says how.
    pub(super) async fn end_probe(self) {
        self.pause_after_step().await;
        self.end(When::InTheStep, &[], Ok(())).ok();
        self.begin_setup();
    }

    /// Fails on a call that comes after the last step has ended.
    pub(super) async fn begin_cleanup(self) -> Result {
        // A call that would be in time for `sends` must not be too late for `sends nothing`.
        let silent_since = self.upstreams.stubs().silent_since;
        let rest = silent_since.map(|since| DEFAULT_WAIT.saturating_sub(since.elapsed()));
        self.pause(AFTER_A_SECTION.max(rest.unwrap_or_default())).await;
        let audited = self.end(When::AfterTheSteps, &[], Ok(()));
        self.begin_setup();
        audited
    }

    pub(super) async fn end_cleanup(self, code: &UserCode) -> Result {
        let (context, module) = (&self.pass.context, &code.module);
        // `#[preconditions]` may have deferred something.
        if !context.script.cleanup.is_empty()
            || module.code.has_cleanup
            || module.code.has_preconditions
        {
            self.pause(AFTER_A_SECTION).await;
        }
        let strays = self.upstreams.leave();
        if context.environment.app.is_in_process() {
            self.upstreams.mocks().stop().await;
        }
        self.end(When::InCleanup, &[], strays)
    }

    /// Judges the calls so far. Only a stub that answers at any time expects those that follow.
    fn end(self, when: When, claims: &[&CallClaim], result: Result) -> Result {
        let result = call_claims::audit(when, claims, self.pass, result);
        let mut stubs = self.upstreams.stubs();
        stubs.stage = Stage::Closed;
        stubs.of_step.clear();
        stubs.claimed.clear();
        result
    }

    /// A runbook that names no upstream does not wait after a plain read.
    async fn pause_after_step(self) {
        let context = &self.pass.context;
        let request = context.api_step().and_then(|step| step.request.as_ref());
        let only_reads = request.is_some_and(|request| request.method.is_safe());
        if !only_reads || context.script.mentions_an_upstream() {
            self.pause(AFTER_A_STEP).await;
        }
    }

    async fn pause(self, time: Duration) {
        if !self.pass.context.cancel.is_cancelled() {
            tokio::time::sleep(time).await;
        }
    }

    fn setup_calls(self) -> impl Iterator<Item = &'a SetupCalls> {
        let context = &self.pass.context;
        let applies =
            |calls: &&SetupCalls| calls.case.is_none() || calls.case == context.plan.data_case;
        context.script.setup_calls.iter().filter(applies)
    }

    fn claims_of_cell(self) -> Vec<&'a CallClaim> {
        let context = &self.pass.context;
        let Some((step, cell)) = context.api_step().zip(context.cell()) else { return Vec::new() };
        step.expected.of(cell).calls().collect()
    }

    fn require_told<'s>(
        self,
        stubs: impl IntoIterator<Item = &'s Stub>,
        claims: impl IntoIterator<Item = &'s CallClaim>,
    ) -> Result {
        let stubs = stubs.into_iter().map(|stub| (&stub.upstream, stub.span));
        let claims = claims.into_iter().map(|claim| (&claim.upstream, claim.span));
        for (name, span) in stubs.chain(claims) {
            self.upstreams.require_told(name).map_err(|error| error.at(span))?;
        }
        Ok(())
    }

    fn fill(self, stub: &Stub) -> Result<FilledStub> {
        let names = &self.pass.names;
        let route = Route::new(&stub.upstream, &stub.request, |name| names.scalar(name).map(Some))?;
        let mut body = None;
        if let Some(written) = &stub.body {
            let filled =
                fill_json(&written.value, names).map_err(|error| error.at(written.span))?;
            body = Some(filled.into());
        }
        let Stub { reaction, at_any_time, span, .. } = *stub;
        Ok(FilledStub { route, reaction, body, at_any_time, span, was_used: false })
    }

    fn routes<'c>(self, claims: impl Iterator<Item = &'c CallClaim>) -> Vec<Route> {
        claims.filter_map(|claim| call_claims::route_so_far(claim, self.pass)).collect()
    }
}
