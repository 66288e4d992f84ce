//! Asks the matcher about a stored reply.

use runbook_core::json::Json;
use runbook_core::secrets::MASK;
use runbook_format::pattern::Pattern;
use runbook_format::phrases::api::Checks;
use runbook_runner::check::{Meaning, Mismatch, Names, Reply, ReplyPath, check};

use crate::describe::Sample;

/// How `sample` differs from `pattern`. A masked value cannot be compared, and counts as equal.
pub(super) fn differences(pattern: &Pattern, sample: Sample<'_>) -> Vec<Mismatch> {
    let mut mismatches = ask_matcher(pattern, sample);
    mismatches.retain(|mismatch| !is_masked(mismatch));
    mismatches
}

/// The place of a masked value on which the run has failed, as its `failed_at` shows.
pub(super) fn changed_secret(
    pattern: &Pattern,
    sample: Sample<'_>,
    failed_at: &[usize],
) -> Option<ReplyPath> {
    let mut mismatches = ask_matcher(pattern, sample).into_iter();
    mismatches.find(|it| is_masked(it) && failed_at.contains(&it.span.start)).map(|it| it.path)
}

fn ask_matcher(pattern: &Pattern, sample: Sample<'_>) -> Vec<Mismatch> {
    let mut names = Names::default();
    // One with no value was to capture, or is one of the project's own types.
    for (name, _) in pattern.capturable() {
        names.insert(name, Meaning::Type(|_, value| value.node().raw() != "null"));
    }
    for name in pattern.names() {
        if let Some(value) = sample.names.get(name).and_then(|value| Json::parse(value).ok()) {
            // It may have come from a header, and then equals the number that it spells.
            let is_text = value.node().as_str().is_some();
            names.insert(name, Meaning::Value(if is_text { value.untyped() } else { value }));
        }
    }
    let checks = Checks { body: Some(pattern.clone()), ..Checks::default() };
    let reply = Reply { status: 200, body: sample.node.raw().as_bytes(), ..Reply::default() };
    check(&checks, &reply, &names).mismatches
}

/// A secret that should not be there at all is a difference, whatever its value.
fn is_masked(mismatch: &Mismatch) -> bool {
    let was_expected = mismatch
        .expected
        .as_ref()
        .is_some_and(|it| !["<absent>", "<empty>", "null"].contains(&it.as_str()));
    let actual = mismatch.actual.as_ref().and_then(|it| it.node().as_str());
    was_expected && actual.is_some_and(|text| text.contains(MASK))
}
