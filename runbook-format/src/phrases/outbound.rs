//! The phrases about the calls that the app makes to its upstreams.

use std::time::Duration;

use http::StatusCode;
use runbook_core::diagnostic::{Diagnostic, Spanned};

use super::cursor::Cursor;
use super::statuses::Statuses;
use crate::request::Request;
use crate::syntax::Block;

/// What an upstream does with a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reaction {
    /// `answers … with 502`.
    Answers(StatusCode),
    /// `does not answer`: the connection stays open.
    StaysSilent,
    /// `hangs up on`: the connection closes.
    HangsUp,
}

/// ``payments answers `POST /charges` with 502``.
pub(crate) struct StubPhrase {
    pub(crate) upstream: Spanned<String>,
    pub(crate) request: Result<Request, Diagnostic>,
    pub(crate) reaction: Reaction,
    pub(crate) at_any_time: bool,
    /// Whether the `json` block after the paragraph is the body of the answer.
    pub(crate) takes_block: bool,
}

/// ``The app sends `POST /charges` to payments twice``, or `The app sends nothing to payments`.
pub(crate) struct SendsPhrase {
    pub(crate) upstream: Spanned<String>,
    /// `None` for `nothing`.
    pub(crate) request: Option<Result<Request, Diagnostic>>,
    pub(crate) times: usize,
    pub(crate) within: Option<Duration>,
}

impl StubPhrase {
    /// `next_block` follows the paragraph.
    pub(crate) fn read(cursor: &mut Cursor<'_>, next_block: Option<&Block>) -> Option<Self> {
        let upstream = upstream(cursor)?;
        let failure = if cursor.words("does not answer").is_some() {
            Some(Reaction::StaysSilent)
        } else if cursor.words("hangs up on").is_some() {
            Some(Reaction::HangsUp)
        } else {
            cursor.words("answers")?;
            None
        };
        let request = request(cursor)?;
        let at_any_time = cursor.words("at any time").is_some();
        if let Some(reaction) = failure {
            return Some(Self { upstream, request, reaction, at_any_time, takes_block: false });
        }
        cursor.words("with")?;
        let status = Statuses::read(cursor)?.only().filter(|status| !status.is_informational())?;
        let at_any_time = at_any_time || cursor.words("at any time").is_some();
        let takes_block = next_block.is_some_and(|block| block.language == "json")
            && cursor.attempt(lead_in).is_some();
        let reaction = Reaction::Answers(status);
        Some(Self { upstream, request, reaction, at_any_time, takes_block })
    }
}

impl SendsPhrase {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.words("the app sends")?;
        let request = if cursor.words("nothing").is_some() { None } else { Some(request(cursor)?) };
        cursor.words("to")?;
        let upstream = upstream(cursor)?;
        let times = if request.is_some() { cursor.attempt(times).unwrap_or(1) } else { 0 };
        let within = cursor.attempt(|cursor| {
            cursor.words("within")?;
            cursor.duration()
        });
        Some(Self { upstream, request, times, within })
    }
}

/// Moves past either phrase, and gives the upstream that it names.
pub(crate) fn skip_outbound_phrase(cursor: &mut Cursor<'_>) -> Option<String> {
    let stub = cursor.attempt(|cursor| Some(StubPhrase::read(cursor, None)?.upstream.value));
    stub.or_else(|| cursor.attempt(|cursor| Some(SendsPhrase::read(cursor)?.upstream.value)))
}

fn upstream(cursor: &mut Cursor<'_>) -> Option<Spanned<String>> {
    cursor.words("the");
    let name = cursor.code().or_else(|| cursor.word())?;
    Some(Spanned::new(name.to_ascii_lowercase(), cursor.span_of(name)))
}

fn request(cursor: &mut Cursor<'_>) -> Option<Result<Request, Diagnostic>> {
    let line = cursor.code()?;
    let span = cursor.span_of(line);
    if !line.split_whitespace().nth(1).is_some_and(|target| target.starts_with('/')) {
        let problem = Diagnostic::new(span, "this is not a method and a path");
        return Some(Err(problem.help("leave the upstream's URL out: `POST /charges`")));
    }
    Some(Request::from_written_line(line, span))
}

/// What may stand between a stub's status and its block.
fn lead_in(cursor: &mut Cursor<'_>) -> Option<()> {
    cursor.any_of(&["with", "and"]);
    cursor.words("this body");
    matches!(cursor.rest.trim(), "" | ":" | ".").then_some(())
}

/// `once`, `twice` or `3 times`.
fn times(cursor: &mut Cursor<'_>) -> Option<usize> {
    cursor.words("exactly");
    if let Some(index) = ["once", "twice"].iter().position(|word| cursor.words(word).is_some()) {
        return Some(index + 1);
    }
    let count = cursor.word()?.parse().ok().filter(|&count| count > 0)?;
    cursor.words("times")?;
    Some(count)
}
