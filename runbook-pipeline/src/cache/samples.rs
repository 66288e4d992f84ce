//! Numbers the equal turns of a run, so that each is asked and recorded on its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use runbook_core::lock;
use runbook_core::stored::Digest;

use crate::trajectory::Sample;

/// The numbers that are taken, for each key.
#[derive(Default)]
pub(crate) struct Samples(Mutex<HashMap<Digest, BTreeSet<usize>>>);

impl Samples {
    /// Takes the lowest number that is free.
    pub(super) fn next(&self, of: Digest) -> Sample {
        let mut all = lock(&self.0);
        let taken = all.entry(of).or_default();
        let has_gap = taken.last().is_some_and(|last| *last >= taken.len());
        let first = if has_gap { 0 } else { taken.len() };
        let number = (first..).find(|number| !taken.contains(number)).unwrap_or_default();
        taken.insert(number);
        Sample { of, number }
    }

    /// For a turn that was replayed inside another call, so that later ones count as when they were recorded.
    pub(super) fn take(&self, sample: Sample) {
        lock(&self.0).entry(sample.of).or_default().insert(sample.number);
    }

    /// For a turn that failed. It has no recording, so its retry must stand in its place.
    pub(crate) fn release(&self, sample: Sample) {
        lock(&self.0).entry(sample.of).or_default().remove(&sample.number);
    }
}
