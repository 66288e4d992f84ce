//! One request and its checks, whether a step or a user's function asks for it.

use std::time::{Duration, Instant};

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::Json;
use runbook_format::Role;
use runbook_format::phrases::api::Checks;
use runbook_format::script::ReadBack;

use super::captures::Prepared;
use super::state::PassState;
use crate::check::{self, Verdict};
use crate::error::ErrorKind;
use crate::http::Values;
use crate::{Error, Request, Response, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// How much of one value a message shows.
const SHOWN_BYTES: usize = 300;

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
    captures: Vec<(String, Json)>,
    pub(crate) result: Result,
}

impl<U: UserThread> Checker<'_, U> {
    /// Fails on a name that has no value and may not take one.
    pub(crate) fn prepare<'c>(&self, checks: &'c Checks) -> Result<Prepared<'c>> {
        Prepared::new(checks, &self.pass.names)
    }

    /// Signs the request's account in if need be, and sends it.
    pub(crate) async fn send(&mut self, request: Request) -> Result<Response> {
        self.user.sign_in(&request.account).await?;
        self.pass.accounts.send(request).await
    }

    /// Sends a request, again if the checks say so, and holds the response against them.
    pub(crate) async fn exchange(&mut self, request: Request, checks: &Checks) -> Result<Response> {
        let prepared = self.prepare(checks)?;
        if let Some(limit) = checks.repeat {
            // Boxed, so that the future of a step that does not poll stays small.
            return Box::pin(self.poll(&request, &prepared, limit)).await;
        }
        let response = self.send(request).await?;
        self.check(&prepared, &response).await?;
        Ok(response)
    }

    async fn poll(
        &mut self,
        request: &Request,
        checks: &Prepared<'_>,
        limit: Duration,
    ) -> Result<Response> {
        self.user.sign_in(&request.account).await?;
        let (start, before) = (Instant::now(), self.pass.transcript.bookmark());
        let mut pause = FIRST_PAUSE;
        loop {
            self.pass.transcript.go_back_to(&before);
            let error = match self.try_once(request.clone(), checks).await {
                Err(error) if error.is_failure() => error,
                done => return done,
            };
            let Some(left) = limit.checked_sub(start.elapsed()) else {
                return Err(error.within(format_args!("after {limit:?}")));
            };
            tokio::time::sleep(pause.min(left)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// A try that fails captures nothing.
    async fn try_once(&mut self, request: Request, checks: &Prepared<'_>) -> Result<Response> {
        let response = self.send(request).await?;
        let matched = self.ask_matcher(checks, &response).await?;
        matched.result.clone()?;
        self.keep(matched)?;
        Ok(response)
    }

    /// Captures also from a body that differs, so that Cleanup can remove what was made.
    pub(crate) async fn check(&mut self, checks: &Prepared<'_>, response: &Response) -> Result {
        let matched = self.ask_matcher(checks, response).await?;
        self.keep(matched)
    }

    pub(crate) async fn read_back(&mut self, read_back: &ReadBack) -> Result {
        let request = self.pass.request(&read_back.request, read_back.account.as_ref())?;
        match self.exchange(request, &read_back.checks).await {
            Ok(_) => Ok(()),
            Err(error) => Err(error.within("read-back").at(read_back.request.target.span)),
        }
    }

    /// Binds the captures, and gives the result.
    pub(crate) fn keep(&self, matched: Matched) -> Result {
        for (name, value) in matched.captures {
            self.pass.names.capture(&name, value)?;
        }
        matched.result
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
        for name in &verdict.names_read {
            // This lists the name in the transcript.
            self.pass.names.value(name)?;
        }
        // Also a value that is not kept may be shown.
        for (name, value) in &verdict.captures {
            self.pass.names.hide_if_secret(name, value);
        }
        let result = result_of(&verdict, self.pass);
        let captures = if verdict.status_holds { verdict.captures } else { Vec::new() };
        Ok(Matched { captures, result })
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
