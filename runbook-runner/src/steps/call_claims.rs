//! Holds the calls that the app has made against `The app sends …`, and refuses all others.

use std::time::{Duration, Instant};

use runbook_core::diagnostic::Span;
use runbook_format::phrases::api::{Check, Checks};
use runbook_format::script::CallClaim;

use crate::http::Values;
use crate::mock::{OutboundCall, Route};
use crate::pass::PassState;
use crate::user_code::UserCode;
use crate::{Error, Result};

/// How long a call is waited for, unless its sentence says `within`.
pub(super) const DEFAULT_WAIT: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// How many wrong calls a failure names.
const SHOWN_CALLS: usize = 5;

/// The part of a pass in which some calls came.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum When {
    InPreconditions,
    BeforeTheRequest,
    InTheStep,
    InTheControl,
    AfterTheSteps,
    InCleanup,
}

/// Waits for the calls of `claim`, and counts them. [`audit`] finds any that are too many.
pub(super) async fn expect(claim: &CallClaim, pass: &PassState, code: &mut UserCode) -> Result {
    let Some(upstreams) = pass.context.upstreams.get() else { return Ok(()) };
    let Some(request) = &claim.request else {
        tokio::time::sleep(claim.within.unwrap_or_default()).await;
        return Ok(());
    };
    let route = Route::new(&claim.upstream, request, |name| pass.names.scalar(name).map(Some))?;
    let what = format!("{} {} to {}", request.method, request.target.value, claim.upstream);
    let (start, limit) = (Instant::now(), claim.within.unwrap_or(DEFAULT_WAIT));
    let mut checker = code.checker(pass);
    let mut checks = checker.prepare(&claim.checks, None)?;
    let (mut next, mut counted, mut difference) = (0, 0, None);
    while counted < claim.times {
        let entry = upstreams.journal().entries.get(next).cloned();
        let Some(OutboundCall { upstream, call, is_counted, .. }) = entry else {
            if start.elapsed() >= limit {
                let missing = too_few(&what, claim, counted, limit);
                return Err(difference.unwrap_or(missing).at(claim.span));
            }
            tokio::time::sleep(LOOK_EVERY).await;
            continue;
        };
        if !is_counted && route.fits(&upstream, &call) {
            let sent = call.for_matcher(wants_json(&claim.checks));
            let matched = checker.ask_matcher(&checks, &sent).await?;
            if let Err(error) = matched.result {
                difference.get_or_insert(error.within(&what));
            } else {
                checker.keep(&checks, matched)?;
                upstreams.journal().entries[next].is_counted = true;
                counted += 1;
                // What this call has captured, the next must repeat.
                checks = checker.prepare(&claim.checks, None)?;
            }
        }
        next += 1;
    }
    Ok(())
}

fn too_few(what: &str, claim: &CallClaim, counted: usize, limit: Duration) -> Error {
    let message = match counted {
        0 => format!("the app did not send {what} within {limit:?}"),
        _ => format!("the app sent {what} only {counted} of {} times in {limit:?}", claim.times),
    };
    Error::failed(message)
        .help("for a call that comes later, say how long to wait: `within 10 seconds`")
}

fn wants_json(checks: &Checks) -> bool {
    let reads_json = |check: &Check| check.subject().is_some_and(|(query, _)| query.is_json());
    checks.body.is_some() || checks.phrases.iter().any(|phrase| reads_json(&phrase.value))
}

/// A `Given:` that answered no call has set nothing up, so the step has not shown what it says.
pub(super) async fn expect_stubs_used(claims: &[&CallClaim], pass: &PassState) -> Result {
    let Some((upstreams, step)) = pass.context.upstreams.get().zip(pass.context.api_step()) else {
        return Ok(());
    };
    let start = Instant::now();
    for stub in &step.stubs {
        if stub.at_any_time || sends_nothing(claims, &stub.upstream).is_some() {
            continue;
        }
        while upstreams.stubs().of_step.iter().any(|it| it.span == stub.span && !it.was_used) {
            if start.elapsed() >= DEFAULT_WAIT {
                let upstream = &stub.upstream;
                let message = format!("the app sent no call to {upstream} that this stub answers");
                let help = format!(
                    "if that is right, say `The app sends nothing to {upstream}.`, or let the stub answer `at any time`"
                );
                return Err(Error::failed(message).help(help).at(stub.span));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
    Ok(())
}

fn sends_nothing(claims: &[&CallClaim], upstream: &str) -> Option<Span> {
    let claim = claims.iter().find(|claim| claim.request.is_none() && claim.upstream == upstream);
    claim.map(|claim| claim.span)
}

/// The calls that `claim` could mean, where a name that has no value yet stands for any.
pub(super) fn route_so_far(claim: &CallClaim, pass: &PassState) -> Option<Route> {
    let value = |name: &str| Ok(pass.names.scalar(name).ok());
    Route::new(&claim.upstream, claim.request.as_ref()?, value).ok()
}

/// Moves the calls so far to the evidence, and fails on those that nothing expects. They come
/// before any failure in `result`, whose likely cause they are.
pub(super) fn audit(when: When, claims: &[&CallClaim], pass: &PassState, result: Result) -> Result {
    let Some(upstreams) = pass.context.upstreams.get() else { return result };
    let journal = std::mem::take(&mut *upstreams.journal());
    let routes: Vec<_> =
        claims.iter().filter_map(|claim| Some((*claim, route_so_far(claim, pass)?))).collect();
    let mut errors = Vec::from_iter(journal.check_complete().err());
    for entry in &journal.entries {
        let OutboundCall { upstream, call, .. } = entry;
        let sent = format!("the app sent {} to {upstream}", call.line());
        let claim = routes.iter().rfind(|(_, route)| route.fits(upstream, call));
        if errors.len() == SHOWN_CALLS {
            break;
        } else if let Err(why) = &call.body {
            errors.push(Error::failed(format!("{sent}, and {why}")));
        } else if let Some(span) = sends_nothing(claims, upstream) {
            errors.push(Error::failed(format!("{sent}, where it should send nothing")).at(span));
        } else if let Some((claim, _)) = claim {
            // After a failure, a claim may not have had its turn to count.
            if !entry.is_counted && result.is_ok() {
                let message = format!("{sent} more often than the runbook says");
                errors.push(Error::failed(message).at(claim.span));
            }
        } else if !entry.is_allowed {
            errors.push(unexpected(&sent, entry, when));
        }
    }
    pass.transcript.add_outbound_calls(journal.entries);
    let mut errors = errors.into_iter();
    let Some(mut first) = errors.next() else { return result };
    for error in errors.chain(result.err()) {
        first.findings.extend(error.findings);
    }
    Err(first)
}

fn unexpected(sent: &str, entry: &OutboundCall, when: When) -> Error {
    let (upstream, call) = (&entry.upstream, &entry.call);
    let line = format!("`{} {}`", call.method, call.url.path());
    let stub =
        format!("if that is right, add a bullet to Preconditions: {upstream} answers {line}");
    let claim = format!("The app sends {line} to {upstream}");
    let (time, help) = match when {
        When::InPreconditions => (" before the first step", format!("{stub} with 200.")),
        When::BeforeTheRequest => (" before the step's request", format!("{stub} with 200.")),
        When::InCleanup => (" during Cleanup", format!("{stub} with 200.")),
        When::InTheControl => {
            (" while the denial's sign-in was checked", format!("{stub} at any time with 200."))
        }
        When::InTheStep => (
            "",
            format!("if this step causes it, or an earlier one does so late, say there: {claim}."),
        ),
        When::AfterTheSteps => (
            " after the last step",
            format!("if that is right, say in the step that causes it: {claim}."),
        ),
    };
    Error::failed(format!("{sent}{time}, which nothing expects")).help(help)
}
