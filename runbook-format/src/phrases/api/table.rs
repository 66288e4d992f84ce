//! All the phrases of an api step, as people see them.

use super::entry::Entry;
use super::entry::Topic::Before;
use super::{parse, predicate, query};

/// These shape a step, so the step's own reader looks for each in its place.
const BEFORE: &[Entry] = &[
    Entry::new(
        Before,
        "Follow redirects.",
        "The checks then apply to [the last response](requests.md#redirects).",
    )
    .guesses("redirect"),
    Entry::new(
        Before,
        "Wait 10 ms.",
        "[Before the request](flow.md#waiting), or before the read-back that follows.",
    )
    .guesses("sleep pause delay seconds"),
    Entry::new(
        Before,
        "Given: As admin, an order exists:",
        "Leads into an `http` block: [set-up for one step](flow.md#set-up-for-one-step).",
    ),
    Entry::new(Before, "For each row:", "Leads into a [table of inputs](flow.md#tables).")
        .guesses("examples table"),
];

/// Every subject, predicate and further sentence that the parser reads.
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    let subjects = query::SUBJECTS.iter().map(|(entry, _)| entry);
    let sentences = parse::SENTENCES.iter().map(|(entry, _)| entry);
    subjects.chain(predicate::ENTRIES).chain(sentences).chain(BEFORE)
}
