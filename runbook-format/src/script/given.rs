//! `Given:`, the set-up of one step.

use std::time::Duration;

use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{Covered, Remarks};
use super::code::{QuoteFinder, QuotedBy};
use super::endpoint::Endpoint;
use super::paragraph::{MAX_PARAGRAPH_BYTES, refuse_in_note};
use super::prose::Prose;
use super::setup::{self, SetupRequest};
use super::setup_checks::SetupChecks;
use super::setup_prose;
use crate::syntax::{Bullet, Part, Step};
use crate::text::{Text, strip_any_case};
use crate::{Runbook, Surface};

/// What runs once, as a step starts.
#[derive(Debug, Clone)]
pub enum Given {
    /// The `http` block of a `Given:`.
    Request(Box<SetupRequest>),
    /// A claim that must run before such a block, or before all rows.
    Claim(Preparation),
}

/// A claim above `Expected:` that is no stub.
#[derive(Debug, Clone)]
pub enum Preparation {
    /// A function.
    Covered(Covered),
    /// A pause.
    Wait(Spanned<Duration>),
}

impl Given {
    pub(super) fn span(&self) -> Span {
        match self {
            Self::Request(setup) => setup.request.target.span,
            Self::Claim(claim) => claim.span(),
        }
    }

    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        match self {
            Self::Request(setup) => setup.checks.capturable(),
            Self::Claim(claim) => claim.capturable(),
        }
    }

    /// The names that it reads or captures.
    pub(super) fn names(&self) -> Vec<&str> {
        match self {
            Self::Request(setup) => {
                setup.names.iter().map(String::as_str).chain(setup.checks.names()).collect()
            }
            Self::Claim(Preparation::Covered(claim)) => {
                claim.values.iter().flat_map(|value| value.names()).collect()
            }
            Self::Claim(Preparation::Wait(_)) => Vec::new(),
        }
    }
}

impl Preparation {
    /// Where it stands.
    pub fn span(&self) -> Span {
        match self {
            Self::Covered(claim) => claim.span,
            Self::Wait(time) => time.span,
        }
    }

    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        match self {
            Self::Covered(claim) => claim.capturable(),
            Self::Wait(_) => Vec::new(),
        }
    }
}

/// The requests of each `Given:` that has any, and the rest of the text above `Expected:`.
pub(super) fn read(
    runbook: &Runbook,
    step: &Step,
    quotes: &mut QuoteFinder<'_>,
    remarks: &mut Remarks,
) -> (Vec<Given>, Vec<Part>) {
    let (mut given, mut rest) = (Vec::new(), Vec::new());
    // With no label, the block of an api step is its own request.
    let unlabelled = if runbook.front.surface == Surface::Ui { usize::MAX } else { 0 };
    let end = step.request_label.map_or(unlabelled, |label| label.start);
    let is_setup_block =
        |part: &Part| matches!(part, Part::Block(block) if block.fence.start < end);
    let mut chunks = step.before.chunk_by(|_, next| is_setup_block(next)).peekable();
    while let Some(parts) = chunks.next() {
        if let [Part::Prose(text), Part::Block(first), ..] = parts
            && first.language == "http"
            && let Some(sentence) = sentence(text)
            && !leads_to_a_function(text, quotes, remarks)
        {
            let mut below = parts[1..].to_vec();
            while let Some(more) = chunks.next_if(|next| are_its_checks(&next[0], end, quotes)) {
                below.extend_from_slice(more);
            }
            let requests = read_requests(text.tail(sentence), below, runbook, remarks);
            given.extend(requests.into_iter().map(|request| Given::Request(Box::new(request))));
        } else {
            rest.extend_from_slice(parts);
        }
    }
    (given, rest)
}

/// What follows `Given:`.
fn sentence(text: &Text) -> Option<&str> {
    let text = Some(text.as_str()).filter(|text| text.len() <= MAX_PARAGRAPH_BYTES)?;
    strip_any_case(text, "Given:").map(str::trim_start)
}

/// Whether a function takes the block after `text`. Any other that quotes `text` would never run.
fn leads_to_a_function(text: &Text, quotes: &mut QuoteFinder<'_>, remarks: &mut Remarks) -> bool {
    let quoted = quotes.take_from(&mut Prose::new(text.as_str()));
    if quoted.iter().any(|it| matches!(it.by, QuotedBy::Function { block: Some(_), .. })) {
        return true;
    }
    for quoted in quoted.into_iter().filter(|it| matches!(it.by, QuotedBy::Function { .. })) {
        let message = "a function quotes this, but the `http` block below does the work";
        let help = "give the function's claim a `Given:` line of its own, or reword this";
        remarks.fault(text.span_at(quoted.range), message, help);
    }
    false
}

/// Whether `part`, which follows the request of a `Given:`, checks its response. The set-up stops at
/// the byte `end`.
fn are_its_checks(part: &Part, end: usize, quotes: &mut QuoteFinder<'_>) -> bool {
    let Part::Prose(text) = part else { return false };
    text.span().start < end
        && sentence(text).is_none()
        && SetupChecks::read(part).is_some()
        && quotes.take_from(&mut Prose::new(text.as_str())).is_empty()
}

/// Reads a sentence and what is `below` it as a bullet of Preconditions.
fn read_requests(
    text: Text,
    below: Vec<Part>,
    runbook: &Runbook,
    remarks: &mut Remarks,
) -> Vec<SetupRequest> {
    let mut parts = vec![Part::Prose(text.clone())];
    parts.extend(below);
    let span = text.span();
    let bullet = Bullet {
        parts,
        depth: 0,
        is_item: true,
        heads_cases: false,
        is_include: false,
        case: None,
        span,
    };
    let mut faults = Vec::new();
    let requests = setup::read(&[bullet], runbook, &mut faults);
    remarks.faults.extend(faults.into_iter().map(|of_pass| of_pass.fault));

    let is_sent = |named: &Endpoint<'_>| requests.iter().any(|it| named.fits(&it.request));
    remarks.faults.extend(
        setup_prose::problems(&text, runbook, setup_prose::IN_GIVEN, is_sent)
            .into_iter()
            .map(Into::into),
    );
    let note = Prose::new(text.as_str()).text.len()..text.as_str().len();
    remarks.fault_if(refuse_in_note(&text, note, runbook.front.surface, &runbook.upstreams));
    requests
}

/// Moves those of `claims` to `given` that must not wait for the step's request: each that stands
/// above a request of `given` and, in a step that `has_rows`, each on a `Given:` line.
pub(super) fn move_claims(
    step: &Step,
    has_rows: bool,
    claims: &mut Vec<Preparation>,
    given: &mut Vec<Given>,
) {
    let last_request = given.last().map_or(0, |request| request.span().start);
    let is_on_given_line = |at: usize| {
        step.before.iter().any(|part| {
            matches!(part, Part::Prose(text) if sentence(text).is_some() && text.span().range().contains(&at))
        })
    };
    let runs_once = |claim: &mut Preparation| {
        let at = claim.span().start;
        at < last_request || has_rows && is_on_given_line(at)
    };
    given.extend(claims.extract_if(.., runs_once).map(Given::Claim));
    given.sort_by_key(Given::span);
}
