//! Fills in a step that says `Expected: ?`.

use std::collections::{BTreeMap, BTreeSet};

use runbook_core::json::{Node, Shape};
use runbook_format::Outcome;
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::write::{Json, fenced};
use runbook_runner::results::ObservedBody;

use super::evidence::{Evidence, Seen, who};
use super::guard::is_denial;
use super::place::{self, Exception};
use super::proposal::{Attempt, Proposal};
use crate::describe::Beside;

/// The replies that have one status and the same keys.
type Group<'a> = Vec<&'a Seen<'a>>;

pub(super) fn fill(evidence: &Evidence<'_>, proposal: &mut Proposal) -> Attempt<()> {
    let mut groups = groups(evidence).into_iter();
    let Some(common) = groups.next() else { return Ok(()) };
    if let Some((pass, _)) = evidence.not_run.iter().find(|(_, cell)| cell.line.is_none()) {
        return Err(format!(
            "the step did not run {}, so that response is unknown; run it for every role",
            who(pass)
        ));
    }
    let (runbook, first) = (evidence.runbook, common[0]);
    let (status, mark) = (first.status(), first.checks.open_status.unwrap_or_default());
    if status >= 400 {
        if first.block().is_some_and(|block| !block.capturable().is_empty()) {
            return Err(format!(
                "no role got a 2xx, so the step has nothing to capture: {}, the app answered {status}; correct the request",
                first.who()
            ));
        }
        if !evidence.follows_a_delete() {
            proposal.cautions.push(format!(
                "no role got a 2xx, so the step will expect {status}; if the request should work, correct it"
            ));
        }
    }

    let mut text = format!("{status}.");
    let written =
        first.block().and_then(|pattern| Some((pattern, place::block_of(evidence, pattern)?)));
    let kept = written.filter(|(pattern, _)| only_captures(pattern));
    let kept = kept.and_then(|(_, block)| Node::parse(block.content.as_str()).ok());
    let ends_its_paragraph =
        evidence.step.expected.first().is_some_and(|part| place::span_of(part).end == mark.end)
            && runbook.source.text[mark.end..place::line_end(runbook, mark.end)].trim().is_empty();
    // A step that has a block or a check of its own already gets only its status.
    let mut has_block = written.is_some();
    if let Some((json, sentences)) = describe(evidence, &common, Beside { kept, full: None }) {
        match written {
            Some((_, block)) if kept.is_some() => {
                proposal.edits.push(place::edit(runbook, block.content.span(), &json.to_string()));
                if !sentences.is_empty() {
                    let end = place::at(block.whole.end);
                    proposal.edits.push(place::edit(runbook, end, &format!("\n\n{sentences}")));
                }
            }
            None if ends_its_paragraph && first.checks.phrases.is_empty() => {
                text += format!("\n\n{}{sentences}", fenced("json", &json.to_string())).trim_end();
                has_block = true;
            }
            _ => {}
        }
    }
    proposal.edits.push(place::edit(runbook, mark, &text));

    let mut exceptions = Vec::new();
    for replies in groups {
        let other = replies[0].status();
        let (outcome, full) = match other {
            _ if other == status => (Outcome::Partial, first.sample().map(|it| it.node)),
            409 if status < 300 => {
                let who = replies[0].who();
                return Err(format!(
                    "{who}, the app answered 409, so the roles may send the same data; put `<unique>` into it"
                ));
            }
            // The same request works for another role.
            300.. if status < 300 => (Outcome::Denied, None),
            _ if is_denial(other) => (Outcome::Denied, None),
            _ => (Outcome::Allowed, None),
        };
        let kept = kept.filter(|_| other < 300);
        let more = match describe(evidence, &replies, Beside { kept, full }) {
            _ if outcome == Outcome::Denied || outcome == Outcome::Allowed && !has_block => {
                String::new()
            }
            Some((json, sentences)) => {
                format!("{}{sentences}\n\n", fenced("json", &json.to_string()))
                    .trim_end()
                    .to_owned()
                    + "\n\n"
            }
            None if replies[0].observation.body == ObservedBody::Empty => {
                "There is no body.\n\n".into()
            }
            None => {
                return Err(format!(
                    "{}, the response is not JSON, and differs from the others; write its role \
                     line by hand",
                    replies[0].who()
                ));
            }
        };
        exceptions.push(Exception { replies, outcome, status: other, more });
    }
    proposal.edits.extend(place::role_lines(evidence, &exceptions));
    Ok(())
}

/// The best group first: a success before a redirect before an error, then the fullest reply, and
/// then the most roles.
fn groups<'a>(evidence: &'a Evidence<'a>) -> Vec<Group<'a>> {
    let mut by_reply = BTreeMap::<_, Group<'_>>::new();
    for seen in evidence.seen.iter().filter(|seen| seen.observation.is_unstated) {
        let mut paths = BTreeSet::new();
        if let Some(sample) = seen.sample().filter(|_| seen.status() < 300) {
            key_paths(sample.node, "", &mut paths);
        }
        by_reply.entry((seen.status(), paths)).or_default().push(seen);
    }
    let mut groups: Vec<_> = by_reply.into_iter().collect();
    groups.sort_by_key(|((status, paths), replies)| {
        (
            status / 100,
            is_denial(*status),
            *status == 401,
            // If no role gets in, a 404 says that there is nothing, and is no denial.
            *status == 403,
            usize::MAX - paths.len(),
            usize::MAX - replies.len(),
        )
    });
    groups.into_iter().map(|(_, replies)| replies).collect()
}

/// The path of each key outside the lists. One that looks like data is left out.
fn key_paths(node: Node<'_>, path: &str, paths: &mut BTreeSet<String>) {
    let Shape::Object(members) = node.shape() else { return };
    for (key, value) in members {
        if !key.text().contains(|c: char| c.is_ascii_digit() || c == '*') {
            let below = format!("{path}{}", key.raw());
            key_paths(value, &below, paths);
            paths.insert(below);
        }
    }
}

/// Whether the block is only there to give names their values.
fn only_captures(block: &Pattern) -> bool {
    match &block.kind {
        PatternKind::Object(object) => {
            object.other_keys && object.members.iter().all(|(_, value)| only_captures(value))
        }
        kind => matches!(kind, PatternKind::Name(_)),
    }
}

/// The block for `replies`, and the sentences that go with it. `None` unless all are JSON.
fn describe(
    evidence: &Evidence<'_>,
    replies: &[&Seen<'_>],
    beside: Beside<'_>,
) -> Option<(Json, String)> {
    let samples: Vec<_> = replies.iter().map(|seen| seen.sample()).collect::<Option<_>>()?;
    let mut describer = evidence.describer(replies);
    let json = describer.describe("", &samples, beside);
    Some((json, describer.sentences.join("\n")))
}
