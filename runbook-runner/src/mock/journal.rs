//! The calls that a mock got during one step, up to a limit.

use crate::{Error, Result};

const MAX_CALLS: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;

/// The calls of one step, in the order of their arrival.
pub(crate) struct Journal<Entry> {
    pub(crate) entries: Vec<Entry>,
    bytes: usize,
    is_full: bool,
}

impl<Entry> Default for Journal<Entry> {
    fn default() -> Self {
        Self { entries: Vec::new(), bytes: 0, is_full: false }
    }
}

impl<Entry> Journal<Entry> {
    /// Keeps a call whose body has this many `bytes`, if there is room.
    pub(crate) fn add(&mut self, entry: Entry, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes);
        self.is_full |= self.entries.len() == MAX_CALLS || self.bytes > MAX_BYTES;
        if !self.is_full {
            self.entries.push(entry);
        }
    }

    /// Fails if a call was left out, since no check of the calls can then be trusted.
    pub(crate) fn check_complete(&self) -> Result {
        if !self.is_full {
            return Ok(());
        }
        let mebibytes = MAX_BYTES >> 20;
        Err(Error::failed(format!(
            "the mocks got more than the limit of {MAX_CALLS} calls or {mebibytes} MiB in one step"
        )))
    }
}
