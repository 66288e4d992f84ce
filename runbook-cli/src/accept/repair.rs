//! Changes the statuses and the blocks of a step that has stated something else than the app does now.

use std::collections::BTreeMap;

use runbook_core::diagnostic::Span;
use runbook_format::Outcome;
use runbook_format::edit::Edit;
use runbook_runner::results::ObservedBody;

use super::block;
use super::evidence::{Evidence, Seen};
use super::guard::{BY_HAND, is_denial};
use super::place::{self, Exception};
use super::proposal::{Attempt, Proposal};
use crate::describe::{Beside, Trust};

type Groups<'a> = BTreeMap<Span, Vec<&'a Seen<'a>>>;

pub(super) fn repair(evidence: &Evidence<'_>, proposal: &mut Proposal) -> Attempt<()> {
    let mut by_status = Groups::new();
    for seen in evidence.seen.iter().filter(|seen| !seen.observation.is_unstated) {
        by_status
            .entry(seen.checks.status.map(|it| it.span).unwrap_or_default())
            .or_default()
            .push(seen);
    }
    let (mut by_block, mut exceptions) = (Groups::new(), Vec::new());
    for (span, replies) in by_status {
        for seen in status(evidence, span, replies, proposal, &mut exceptions)? {
            if let Some(pattern) = seen.block() {
                by_block.entry(pattern.span).or_default().push(seen);
            }
        }
    }
    proposal.edits.extend(place::role_lines(evidence, &exceptions));
    for (span, replies) in by_block {
        let before = proposal.edits.len();
        block::repair(evidence, &replies, proposal)?;
        if proposal.edits.len() > before
            && evidence.has_passed(span, |checks| Some(checks.body.as_ref()?.span))
        {
            return Err(only_for(&replies));
        }
    }
    Ok(())
}

fn only_for(replies: &[&Seen<'_>]) -> String {
    let (who, difference) = (replies[0].who(), replies[0].first_difference());
    format!(
        "{who}, the response has changed ({difference}), and for other roles it has not, or they \
         did not run; {BY_HAND}"
    )
}

/// Changes the status at `span`, which all of `replies` were held against. Gives those whose block
/// still applies.
fn status<'a>(
    evidence: &Evidence<'_>,
    span: Span,
    replies: Vec<&'a Seen<'a>>,
    proposal: &mut Proposal,
    exceptions: &mut Vec<Exception<'a>>,
) -> Attempt<Vec<&'a Seen<'a>>> {
    let Some(new) = replies.iter().find(|seen| seen.has_other_status()).map(|seen| seen.status())
    else {
        return Ok(replies);
    };
    let has_passed = evidence.has_passed(span, |checks| Some(checks.status?.span));
    if !has_passed && replies.iter().all(|seen| seen.status() == new) {
        proposal.edits.push(status_edit(evidence, span, replies[0]));
        let was_success =
            replies[0].checks.status.is_some_and(|it| it.value.all(|one| one.is_success()));
        if was_success && new >= 300 || replies[0].observation.body == ObservedBody::Empty {
            replace_block(evidence, &replies, proposal)?;
            return Ok(Vec::new());
        }
        return Ok(replies);
    }

    let (denied, others): (Vec<&Seen<'_>>, Vec<_>) = replies.iter().partition(|seen| {
        seen.has_other_status()
            && is_denial(seen.status())
            && seen.cell.line.is_none()
            && seen.observation.read_back.is_none()
    });
    if denied.is_empty() || others.is_empty() && !has_passed {
        return Err(only_for(
            &replies.iter().copied().filter(|seen| seen.has_other_status()).collect::<Vec<_>>(),
        ));
    }
    for seen in denied {
        proposal.cautions.push(format!("{}, the step is now denied", seen.who()));
        match exceptions.iter_mut().find(|it| it.status == seen.status()) {
            Some(exception) => exception.replies.push(seen),
            None => exceptions.push(Exception {
                replies: vec![seen],
                outcome: Outcome::Denied,
                status: seen.status(),
                more: String::new(),
            }),
        }
    }
    status(evidence, span, others, proposal, exceptions)
}

fn status_edit(evidence: &Evidence<'_>, span: Span, seen: &Seen<'_>) -> Edit {
    let (written, new) = (&evidence.runbook.source.text[span.range()], seen.status());
    let is_digit = |c: char| c.is_ascii_digit();
    if seen.observation.read_back.is_some() {
        // The span is that of the whole sentence, whose status follows the request's backticks.
        let end_of_request = written.rfind('`').unwrap_or(0);
        let start = end_of_request + written[end_of_request..].rfind(" returns").unwrap_or(0);
        let start = start + written[start..].find(is_digit).unwrap_or(0);
        let lead_in = written[start..].find(" with").map_or(written.len(), |at| start + at);
        let end = written[..lead_in].trim_end_matches([' ', ',', '.']).len();
        (Span::new(span.start + start, span.start + end.max(start)), new.to_string())
    } else if written.contains(is_digit) {
        (span, new.to_string())
    } else {
        // `- viewer: denied.` implies its status.
        (span, format!("{written}. {new}"))
    }
}

/// For a reply that is of another kind now: an error, or one with no body.
fn replace_block(
    evidence: &Evidence<'_>,
    replies: &[&Seen<'_>],
    proposal: &mut Proposal,
) -> Attempt<()> {
    let (runbook, first) = (evidence.runbook, replies[0]);
    if first.status() >= 400 {
        proposal.cautions.push(format!(
            "no role gets a 2xx any more, so the step will expect {}",
            first.status()
        ));
    }
    let Some((pattern, block)) =
        first.block().and_then(|it| Some((it, place::block_of(evidence, it)?)))
    else {
        return Ok(());
    };
    if let Some((name, _)) = pattern.capturable().first() {
        return Err(format!(
            "{}, the app answered {} without `<{name}>`, and names are never removed; {BY_HAND}",
            first.who(),
            first.status()
        ));
    }
    match replies.iter().map(|seen| seen.sample()).collect::<Option<Vec<_>>>() {
        Some(samples) => {
            let json =
                evidence.describer_with(Trust::Stated).describe("", &samples, Beside::default());
            proposal.edits.push(place::edit(runbook, block.content.span(), &json.to_string()));
        }
        None => {
            let end_of_text_above = runbook.source.text[..block.whole.start].trim_end().len();
            proposal.edits.push((Span::new(end_of_text_above, block.whole.end), String::new()));
        }
    }
    Ok(())
}
