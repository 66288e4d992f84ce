//! What a runbook says of the app's upstreams: how they answer, and what they are to be sent.

use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};
use runbook_core::spelling::near_miss;

use super::claims::Remarks;
use super::draft::ResponseDraft;
use crate::CONFIG_PATH;
use crate::pattern::Pattern;
use crate::phrases::api::{Check, Checks};
use crate::phrases::{Reaction, SendsPhrase, StubPhrase};
use crate::request::Request;
use crate::syntax::Block;

/// ``payments answers `POST /charges` with 502``.
#[derive(Debug, Clone)]
pub struct Stub {
    /// A key of `harness.upstreams`.
    pub upstream: String,
    /// The method and the target of the calls that it is for.
    pub request: Request,
    /// What such a call gets.
    pub reaction: Reaction,
    /// The `json` block, before its names are filled in.
    pub body: Option<Spanned<String>>,
    /// Whether such calls are expected for every role and in any number, and need not come.
    pub at_any_time: bool,
    /// Where the sentence stands.
    pub span: Span,
}

/// `The app sends …`.
#[derive(Debug, Clone)]
pub struct CallClaim {
    /// A key of `harness.upstreams`.
    pub upstream: String,
    /// The method and the target. `None` for `nothing`.
    pub request: Option<Request>,
    /// How many such calls there must be.
    pub times: usize,
    /// The time after `within`.
    pub within: Option<Duration>,
    /// What each call's headers and body must be.
    pub checks: Checks,
    /// Where the sentence stands.
    pub span: Span,
}

impl Stub {
    /// `None` after a fault. Takes `next_block` out if it is the stub's body.
    pub(super) fn new(
        phrase: StubPhrase,
        span: Span,
        next_block: &mut Option<&Block>,
        upstreams: &[String],
        remarks: &mut Remarks,
    ) -> Option<Self> {
        let StubPhrase { upstream, request, reaction, at_any_time, takes_block } = phrase;
        let mut body = None;
        if let Some(block) = next_block.take_if(|_| takes_block) {
            remarks.mention(block.content.as_str());
            remarks.accept(Pattern::from_block(block))?;
            body = Some(Spanned::new(block.content.as_str().to_owned(), block.content.span()));
        }
        let upstream = remarks.accept(known(upstream, upstreams))?;
        let request = remarks.accept(request)?;
        Some(Self { upstream, request, reaction, body, at_any_time, span })
    }
}

impl CallClaim {
    /// `None` after a fault.
    pub(super) fn new(
        phrase: SendsPhrase,
        span: Span,
        upstreams: &[String],
        remarks: &mut Remarks,
    ) -> Option<Self> {
        let SendsPhrase { upstream, request, times, within } = phrase;
        let upstream = remarks.accept(known(upstream, upstreams))?;
        let request = remarks.accept(request.transpose())?;
        Some(Self { upstream, request, times, within, checks: Checks::default(), span })
    }

    /// Works in the block and the phrases that follow the sentence.
    pub(super) fn describe(&mut self, call: ResponseDraft, remarks: &mut Remarks) {
        self.checks = call.finish(&mut remarks.faults);
        let is_timed = |check: &Spanned<Check>| matches!(check.value, Check::ArrivesWithin(_));
        if self.checks.repeat.is_some() || self.checks.phrases.iter().any(is_timed) {
            let message = "a phrase about the time of a response follows this call";
            let help = "move that phrase above this sentence; to wait for the call, end this in `within 5 seconds`";
            remarks.fault(self.span, message, help);
        }
        // A request sets no cookie, so "there is no such cookie" would always hold.
        for phrase in self.checks.phrases.iter().filter(|it| it.value.is_about_a_cookie()) {
            let message = "this is about a cookie that a response sets, but it follows a call to an \
                 upstream";
            let help = "move it above the call; for what the call carries, write \"The `Cookie` header contains `sid=`\"";
            remarks.fault(phrase.span, message, help);
        }
        // What the first call captures, the second reads.
        if self.times > 1 {
            remarks.mentions.extend(self.checks.names().into_iter().map(String::from));
        }
    }

    /// Whether this claim of a role line takes the place of a `common` one.
    pub(super) fn replaces(&self, common: &Self) -> bool {
        let line = |request: &Request| (request.method.clone(), request.target.value.to_string());
        self.upstream == common.upstream
            && match (&self.request, &common.request) {
                (Some(request), Some(other)) => line(request) == line(other),
                _ => true,
            }
    }
}

fn known(name: Spanned<String>, upstreams: &[String]) -> Result<String, Diagnostic> {
    let Spanned { value: name, span } = name;
    if upstreams.contains(&name) {
        return Ok(name);
    }
    let help = match near_miss(&name, upstreams.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => {
            let variable = name.to_ascii_uppercase().replace('-', "_");
            format!(
                r#"add `"{name}": {{ "urlEnv": "{variable}_URL" }}` to `harness.upstreams` in {CONFIG_PATH}"#
            )
        }
    };
    Err(Diagnostic::new(span, format!("there is no upstream \"{name}\"")).help(help))
}
