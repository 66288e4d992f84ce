//! Works out the edits that make a runbook state what a run has seen.

mod block;
mod evidence;
mod fill;
mod guard;
mod leaks;
mod matching;
mod place;
mod proposal;
mod repair;
mod verify;

use std::collections::HashSet;

use evidence::{Evidence, Seen};
use proposal::Attempt;
pub(crate) use proposal::{Proposal, Review};
use runbook_format::script::{Code, Script};
use runbook_format::{Plan, Project, Runbook};
use runbook_runner::results::RunbookResult;

/// `result` must be of the runbook's text as it is now. `has_writers` says whether any runbook of
/// the project writes, and so may change what another reads.
pub(crate) fn review(
    project: &Project,
    runbook: &Runbook,
    result: &RunbookResult,
    has_writers: bool,
) -> Review {
    let (plan, script) = (Plan::new(project, runbook), Script::new(runbook, &Code::default()));
    let sent = evidence::sent_by(&script);
    let all = Evidence::of_each_step(runbook, &plan, &script, result, has_writers, &sent);
    let mut review = Review::default();
    // What a role sees after it got in where it should not have is no evidence.
    let mut spoiled = HashSet::new();
    for &index in runbook.tree.order() {
        let evidence = &all[index];
        let attempt = guard::refuse(evidence, &mut spoiled).and_then(|()| propose(evidence));
        match attempt {
            Ok(proposal) => review.proposals.extend(proposal),
            Err(why) => drop(review.refusals.insert(index, why)),
        }
    }
    verify::drop_what_would_not_pass(project, runbook, &all, &mut review);
    review.proposals.sort_by_key(|proposal| proposal.step);
    review.unseen = all.iter().map(|evidence| evidence.unseen).sum();
    review
}

/// `None` if no cell of the step has failed.
fn propose(evidence: &Evidence<'_>) -> Attempt<Option<Proposal>> {
    let unexplained = evidence.failed.first().map(|(pass, seen)| {
        format!("{}: {seen}; only a status or a `json` block can be accepted", evidence::who(pass))
    });
    if evidence.seen.is_empty() {
        return unexplained.map_or(Ok(None), Err);
    }
    let is_open = |seen: &Seen<'_>| seen.observation.is_unstated;
    let mut proposal = Proposal { step: evidence.index, edits: Vec::new(), cautions: Vec::new() };
    if evidence.seen.iter().any(is_open) {
        fill::fill(evidence, &mut proposal)?;
    }
    repair::repair(evidence, &mut proposal)?;
    let failed_phrase = evidence.seen.iter().find(|seen| seen.has_a_failed_phrase());
    if proposal.edits.is_empty() {
        let seen = failed_phrase.unwrap_or(&evidence.seen[0]);
        return Err(format!(
            "{}: {}; phrases and names are never rewritten",
            seen.who(),
            seen.first_difference()
        ));
    }
    proposal.cautions.extend(
        failed_phrase.map(|_| "a phrase of this step fails too, and is left for you".into()),
    );
    proposal.cautions.extend(unexplained);
    Ok(Some(proposal))
}
