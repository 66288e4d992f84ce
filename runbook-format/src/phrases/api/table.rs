//! All the phrases of an api step, as people see them.

use super::entry::Entry;
use super::{parse, predicate, query};

/// Every subject, predicate and further sentence that the parser reads.
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    let subjects = query::SUBJECTS.iter().map(|(entry, _)| entry);
    let sentences = parse::SENTENCES.iter().map(|(entry, _)| entry);
    subjects.chain(predicate::ENTRIES).chain(sentences)
}
