//! The values of `<new uuid>`, `<now>` and `<today>` in one pass.

use std::collections::BTreeMap;
use std::sync::Mutex;

use chrono::{DateTime, Utc};
use runbook_core::lock;
use runbook_format::generated::Generated;
use uuid::Uuid;

use crate::{Error, Result};

pub(super) struct GeneratedValues {
    /// By what each is for.
    uuids: Mutex<BTreeMap<String, String>>,
    /// Of the current step, or of Preconditions or Cleanup.
    start: Mutex<DateTime<Utc>>,
}

impl GeneratedValues {
    pub(super) fn new() -> Self {
        Self { uuids: Mutex::default(), start: Mutex::new(Utc::now()) }
    }

    pub(super) fn start_step(&self) {
        *lock(&self.start) = Utc::now();
    }

    /// `None` if `name` is none of these.
    pub(super) fn get(&self, name: &str) -> Option<Result<String>> {
        let no_time = |help| Error::blocked(format!("`<{name}>` is not a valid time")).help(help);
        Some(match Generated::parse(name)? {
            Ok(Generated::Uuid(purpose)) => {
                let mut uuids = lock(&self.uuids);
                Ok(uuids.entry(purpose).or_insert_with(|| Uuid::new_v4().to_string()).clone())
            }
            Ok(Generated::Time(time)) => time
                .counted_from(*lock(&self.start))
                .ok_or_else(|| no_time("its year must have four digits; write a smaller number")),
            Err(help) => Err(no_time(help)),
        })
    }

    pub(super) fn has_uuid_in(&self, text: &str) -> bool {
        lock(&self.uuids).values().any(|uuid| text.contains(uuid))
    }
}
