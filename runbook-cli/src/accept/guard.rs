//! The statuses that are never accepted: errors of the server, and access where there was none.

use std::collections::HashSet;

use runbook_format::{Outcome, PassKey};

use super::evidence::{Evidence, Seen, who};
use super::proposal::Attempt;

pub(super) const BY_HAND: &str = "if that is meant, edit the step by hand";

/// The statuses that say no more than "you may not".
pub(super) fn is_denial(status: u16) -> bool {
    matches!(status, 401 | 403 | 404)
}

/// `spoiled` has the passes in which an earlier write got past its denial, and gains this one's.
pub(super) fn refuse<'a>(
    evidence: &Evidence<'a>,
    spoiled: &mut HashSet<&'a PassKey>,
) -> Attempt<()> {
    let after_a_fault = evidence.seen.iter().find(|seen| spoiled.contains(&seen.pass.key));
    let is_write =
        evidence.api.and_then(|api| api.request.as_ref()).is_none_or(|it| !it.method.is_safe());
    let mut reasons = Vec::new();
    for seen in &evidence.seen {
        if let Some(why) = gained_access(seen) {
            reasons.push(format!("{}, {why}", seen.who()));
            spoiled.extend(is_write.then_some(&seen.pass.key));
        }
    }
    for (pass, seen) in &evidence.failed {
        if pass.cell(evidence.index).is_some_and(|cell| cell.outcome == Outcome::Denied) {
            reasons.push(format!("{}, the denial did not hold: {seen}", who(pass)));
            spoiled.extend(is_write.then_some(&pass.key));
        }
    }
    // After a refused write, a read that has changed is how its effect shows. Only a pass in
    // which nothing was refused can tell that from a change of the API.
    let mut reads = evidence.seen.iter().filter(|seen| {
        !seen.observation.is_unstated && (seen.observation.read_back.is_some() || !is_write)
    });
    let is_of_the_api = reads.clone().any(|seen| evidence.refused_write_in(seen.pass).is_none());
    if let Some((seen, write)) = reads.find_map(|seen| {
        let is_on_its_line =
            seen.cell.outcome == Outcome::Denied && seen.observation.read_back.is_some();
        Some((
            seen,
            evidence.refused_write_in(seen.pass).filter(|_| {
                is_on_its_line || !is_of_the_api && seen.cell.outcome != Outcome::Denied
            })?,
        ))
    }) {
        let (who, write, difference) = (seen.who(), &write.id.value, seen.first_difference());
        reasons.push(format!(
            "{who}, the refused request of {write} may have had an effect: {difference}"
        ));
    }
    if !reasons.is_empty() {
        return Err(format!(
            "{}. A denial is never turned into access: fix the app or, {BY_HAND}",
            reasons.join("; ")
        ));
    }
    if let Some(seen) = after_a_fault {
        return Err(format!(
            "{}, an earlier denial did not hold, which may have caused this; fix that first",
            seen.who()
        ));
    }
    match evidence.seen.iter().find(|seen| {
        matches!(seen.status(), 408 | 429 | 500..)
            && (seen.has_other_status() || seen.observation.is_unstated)
    }) {
        Some(seen) => Err(format!(
            "{}, the app answered {}, which is never accepted; fix the app or the request",
            seen.who(),
            seen.status()
        )),
        None => Ok(()),
    }
}

fn gained_access(seen: &Seen<'_>) -> Option<String> {
    let (status, is_denied) = (seen.status(), seen.cell.outcome == Outcome::Denied);
    let expected = seen.checks.status?.value;
    if !seen.has_other_status() || status >= 500 {
        return None;
    }
    let was_success = !is_denied && expected.all(|one| one.is_success());
    let was_denial = is_denied || !expected.all(|one| !is_denial(one.as_u16()));
    // A 422 in the place of a 403 means that the request got past the check of its role.
    let is_let_in = if was_denial {
        !is_denial(status)
    } else {
        !was_success && status < 400 && !expected.all(|one| one.as_u16() / 100 == status / 100)
    };
    is_let_in.then(|| format!("the runbook expects {expected}, but the app answered {status}"))
}
