//! One request and its checks, whether a step or a user's function asks for it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{Json, Node};
use runbook_format::phrases::api::Checks;
use runbook_format::script::ReadBack;
use runbook_format::{Role, request};

use super::captures::Prepared;
use super::context::Phase;
use super::names::Captures;
use super::polling::Polling;
use super::state::PassState;
use crate::check::{self, ReplyPart, Verdict};
use crate::error::ErrorKind;
use crate::http::Values;
use crate::{Error, Request, Response, Result};

/// How much of one value a message shows.
pub(super) const SHOWN_BYTES: usize = 300;

/// The way to the user's code: across to its thread, or straight from that thread.
pub(crate) trait UserThread {
    /// Calls the sign-in function, if the account needs it.
    async fn sign_in(&mut self, role: &Role) -> Result;

    /// Runs `work`, which may call a `#[placeholder]` function.
    async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T>;
}

/// Sends a pass's requests, asks the matcher about their replies, and keeps what they capture.
pub(crate) struct Checker<'a, U> {
    pub(crate) pass: &'a PassState,
    pub(crate) user: &'a mut U,
}

/// What one reply came to.
pub(crate) struct Matched {
    captures: Captures,
    /// Where redirects led. A link in the reply is relative to it.
    redirected_to: Option<Arc<Url>>,
    pub(crate) result: Result,
}

/// A response, and whether its checks held.
pub(crate) struct Answer {
    pub(crate) response: Response,
    pub(crate) result: Result,
}

impl<U: UserThread> Checker<'_, U> {
    /// For the reply to `request`. Fails on a name that has no value and may not take one.
    pub(crate) fn prepare<'c>(
        &self,
        checks: &'c Checks,
        request: Option<&Request>,
    ) -> Result<Prepared<'c>> {
        Prepared::new(checks, request, &self.pass.names)
    }

    /// Fills in `written`. Its account signs in first, since that may bind names which the request
    /// or its checks read. With no `account`, it is from the step's caller.
    pub(crate) async fn request(
        &mut self,
        written: &request::Request,
        account: Option<&Role>,
    ) -> Result<Request> {
        let sender = account.cloned().unwrap_or_else(|| self.pass.context.caller());
        let signed_in = self.user.sign_in(&sender).await;
        // A missing name counts first: Cleanup then has nothing to remove, and needs no account.
        let request = self.pass.request(written, account)?;
        signed_in.map(|()| request)
    }

    /// Signs the request's account in if need be, and sends it.
    pub(crate) async fn send(&mut self, request: Request) -> Result<Response> {
        self.user.sign_in(&request.account).await?;
        self.pass.accounts.send(request).await
    }

    /// Sends a request, again if the checks say so, and holds the response against them. Fails if
    /// there is no response.
    pub(crate) async fn exchange(
        &mut self,
        mut request: Request,
        checks: &Checks,
    ) -> Result<Answer> {
        request.events_needed = checks.events_needed();
        request.is_meant_to_succeed =
            checks.status.map(|status| status.value.all(|one| one.is_success()));
        let prepared = self.prepare(checks, Some(&request))?;
        if let Some(limit) = checks.repeat {
            // Boxed, so that the future of a step that does not poll stays small.
            return Box::pin(self.poll(&request, &prepared, limit)).await;
        }
        let response = self.send(request).await?;
        let result = self.check(&prepared, &response).await;
        Ok(Answer { response, result })
    }

    /// Only the last try binds names. What an earlier write made is left to Cleanup.
    async fn poll(
        &mut self,
        request: &Request,
        prepared: &Prepared<'_>,
        limit: Duration,
    ) -> Result<Answer> {
        self.user.sign_in(&request.account).await?;
        let (mut polling, before) = (Polling::new(limit), self.pass.transcript.bookmark());
        loop {
            self.pass.transcript.go_back_to(&before);
            let (response, mut matched) = match self.send(request.clone()).await {
                Ok(response) => {
                    (Some(response.clone()), self.ask_matcher(prepared, &response).await?)
                }
                Err(error) => (
                    None,
                    Matched { captures: Vec::new(), redirected_to: None, result: Err(error) },
                ),
            };
            if let Err(error) = &matched.result
                && error.is_failure()
            {
                if request.is_write() {
                    self.pass.names.leave_for_cleanup(std::mem::take(&mut matched.captures));
                }
                matched.captures.clear();
                match polling.next_pause(request, prepared.checks, response.as_ref()) {
                    Ok(pause) => {
                        tokio::time::sleep(pause).await;
                        continue;
                    }
                    Err(why) => matched.result = Err(error.clone().within(why)),
                }
            }
            let result = self.keep(prepared, matched);
            return match (response, result) {
                (Some(response), result) => Ok(Answer { response, result }),
                (None, result) => Err(result.err().unwrap_or_else(|| Error::failed("no reply"))),
            };
        }
    }

    /// Binds what `checks` would capture from a response that they were not meant for.
    pub(crate) async fn only_capture(
        &mut self,
        checks: &Checks,
        request: &Request,
        response: &Response,
    ) -> Result {
        let prepared = Prepared::unrestricted(checks, Some(request), &self.pass.names);
        let matched = self.ask_matcher(&prepared, response).await?;
        self.keep(&prepared, Matched { result: Ok(()), ..matched })
    }

    /// Whether `checks` hold for the response. Nothing is bound.
    pub(crate) async fn would_pass(
        &mut self,
        checks: &Checks,
        response: &Response,
    ) -> Result<bool> {
        let prepared = Prepared::unrestricted(checks, None, &self.pass.names);
        Ok(self.ask_matcher(&prepared, response).await?.result.is_ok())
    }

    /// The same for a 200 with this body.
    pub(crate) async fn fits(&mut self, checks: &Checks, body: Node<'_>) -> Result<bool> {
        self.would_pass(checks, &Response::of_json(body.raw())).await
    }

    /// Captures also from a body that differs, so that Cleanup can remove what was made.
    pub(crate) async fn check(&mut self, checks: &Prepared<'_>, response: &Response) -> Result {
        let matched = self.ask_matcher(checks, response).await?;
        self.keep(checks, matched)
    }

    pub(crate) async fn read_back(&mut self, read_back: &ReadBack) -> Result {
        let request = self.request(&read_back.request, read_back.account.as_ref()).await?;
        let earlier = self.pass.breaches.count();
        let result = if read_back.must_be_unchanged {
            Box::pin(self.expect_unchanged(read_back, request)).await
        } else {
            match self.exchange(request, &read_back.checks).await {
                // Of a 404, a read-back wants to know no more than that.
                Ok(Answer { response, result: Ok(()) })
                    if self.is_mutating() && response.is_success() =>
                {
                    Box::pin(self.mutate(
                        &read_back.checks,
                        &response,
                        read_back.request.target.span,
                    ))
                    .await
                }
                Ok(Answer { response, result: Err(error) }) => {
                    self.pass.observe(&read_back.request, &read_back.checks, &response, &error);
                    Err(error)
                }
                answer => answer.and_then(|answer| answer.result),
            }
        };
        self.pass.breaches.point_at(earlier, read_back.request.target.span);
        result.map_err(|error| error.within("read-back").at(read_back.request.target.span))
    }

    /// Binds the captures, and gives the result.
    pub(crate) fn keep(&self, prepared: &Prepared<'_>, matched: Matched) -> Result {
        keep(self.pass, prepared, matched)
    }

    /// Binds nothing. Fails only if a `#[placeholder]` function does.
    pub(crate) async fn ask_matcher(
        &mut self,
        prepared: &Prepared<'_>,
        response: &Response,
    ) -> Result<Matched> {
        let names = prepared.meanings(&self.pass.names);
        let verdict = if names.has_custom_types() {
            let (checks, response) = (prepared.checks.clone(), response.clone());
            self.user.run(move || check::check(&checks, &response.as_reply(), &names)).await?
        } else {
            check::check(prepared.checks, &response.as_reply(), &names)
        };
        matched(self.pass, prepared, response, verdict)
    }
}

/// Holds a value from a user's function against a `json` block, on that function's thread.
pub(crate) fn check_value(pass: &PassState, checks: &Checks, value: &Json) -> Result {
    pass.context.environment.secrets.find_in_json(value.node());
    let prepared = Prepared::new(checks, None, &pass.names)?;
    let response = Response::of_json(value.node().raw());
    let verdict = check::check(checks, &response.as_reply(), &prepared.meanings(&pass.names));
    let matched = matched(pass, &prepared, &response, verdict)?;
    // A value that differs may be another record, which Cleanup must not remove.
    matched.result.clone()?;
    keep(pass, &prepared, matched)
}

fn keep(pass: &PassState, prepared: &Prepared<'_>, matched: Matched) -> Result {
    let url = matched.redirected_to.or_else(|| prepared.url.clone());
    for (name, value) in matched.captures {
        pass.names.capture(&name, value, url.clone())?;
    }
    matched.result
}

fn matched(
    pass: &PassState,
    prepared: &Prepared<'_>,
    response: &Response,
    mut verdict: Verdict,
) -> Result<Matched> {
    for name in &verdict.names_read {
        // This lists the name in the transcript.
        pass.names.value(name)?;
    }
    // Also a value that is not kept may be shown.
    for (name, value) in &verdict.captures {
        pass.names.hide_if_secret(name, value);
    }
    hide_cut_secrets(&mut verdict, response, pass);
    let result = result_of(&verdict, pass);
    // With another status the reply is about something else, unless a write has gone through.
    let has_made_something = prepared.is_write && response.is_success();
    let result = match result {
        Err(error) if has_made_something && error.is_failure() => {
            Err(with_what_cleanup_lacks(error, prepared, &verdict, pass))
        }
        result => result,
    };
    let captures =
        if verdict.status_holds || has_made_something { verdict.captures } else { Vec::new() };
    let redirected_to = response.redirected().map(|request| Arc::new(request.url.clone()));
    Ok(Matched { captures, redirected_to, result })
}

/// Says so if a request of Cleanup needs a name that the response did not give.
fn with_what_cleanup_lacks(
    error: Error,
    prepared: &Prepared<'_>,
    verdict: &Verdict,
    pass: &PassState,
) -> Error {
    if matches!(pass.context.phase(), Phase::Cleanup) {
        return error;
    }
    let is_captured = |name: &str| verdict.captures.iter().any(|(other, _)| other == name);
    let cleanup = &pass.context.script.cleanup;
    let is_sent = |name: &str| cleanup.iter().flat_map(|it| &it.names).any(|other| other == name);
    match prepared.to_capture().find(|name| is_sent(name) && !is_captured(name)) {
        Some(name) => error.help(format!(
            "Cleanup needs `<{name}>`, which got no value, so remove what this request made yourself"
        )),
        None => error,
    }
}

/// A "text between" may start or end inside a secret, and masking knows only whole ones.
fn hide_cut_secrets(verdict: &mut Verdict, response: &Response, pass: &PassState) {
    let (secrets, mut masked_body) = (&pass.context.environment.secrets, None);
    for mismatch in &mut verdict.mismatches {
        if let (ReplyPart::Between(..), Some(stretch), Ok(body)) =
            (&mismatch.path.part, &mismatch.actual, response.text())
            && body.contains(&*stretch.text())
            && !masked_body
                .get_or_insert_with(|| secrets.mask(body))
                .contains(&secrets.mask(&stretch.text()))
        {
            mismatch.actual = Some("***".into());
        }
    }
}

/// Puts a verdict into words.
fn result_of(verdict: &Verdict, pass: &PassState) -> Result {
    if let Some(name) = verdict.unbound.as_ref().filter(|_| verdict.status_holds) {
        let why = pass.names.value(&name.value).err();
        return Err(why.unwrap_or_else(|| pass.names.unbound(&name.value)).at(name.span));
    }
    if verdict.passed() {
        return Ok(());
    }
    pass.context.hide_secrets_at(verdict.mismatches.iter().map(|mismatch| mismatch.span));
    // Masked before it is cut, so that no cut leaves part of a secret.
    let show = |value: &str| pass.context.environment.secrets.excerpt(value, SHOWN_BYTES);
    let mut findings = Vec::new();
    for mismatch in &verdict.mismatches {
        findings.push(Diagnostic::new(mismatch.span, mismatch.describe(show)));
    }
    let more = verdict.mismatch_count - verdict.mismatches.len();
    if more > 0 {
        findings.push(Diagnostic::new(Span::default(), format!("and {more} more differences")));
    }
    Err(Error { kind: ErrorKind::Failed, findings })
}
