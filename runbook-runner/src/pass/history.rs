//! What a pass's requests have shown so far, for the rules that look back at them.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use reqwest::{Method, Url};
use runbook_core::lock;
use runbook_format::Role;

use super::observer::{Exchange, Observer};
use crate::Request;

/// Enough to find one that a stranger may not read, and few enough to try them all.
const KEPT_READS: usize = 6;

#[derive(Default)]
pub(crate) struct History(Mutex<Facts>);

#[derive(Default)]
struct Facts {
    deleted: HashSet<Url>,
    /// The paths that have given some account a 2xx, and were not deleted since.
    existing: HashSet<String>,
    /// The first `GET`s that each account was allowed.
    allowed_reads: BTreeMap<Role, Vec<Request>>,
    /// Of the current cell: each account's last 401, or else its last other refusal.
    refusals: BTreeMap<Role, Refusal>,
}

/// A request that carried its account's credentials, and the status that it got.
pub(crate) struct Refusal {
    pub(crate) request: Request,
    pub(crate) status: u16,
}

impl History {
    pub(crate) fn has_deleted(&self, url: &Url) -> bool {
        lock(&self.0).deleted.contains(url)
    }

    pub(crate) fn has_seen_exist(&self, url: &Url) -> bool {
        lock(&self.0).existing.contains(url.path())
    }

    pub(super) fn allowed_reads(&self, role: &Role) -> Vec<Request> {
        lock(&self.0).allowed_reads.get(role).cloned().unwrap_or_default()
    }

    /// One for each account that was refused since this was last asked.
    pub(crate) fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut lock(&self.0).refusals).into_values().collect()
    }
}

impl Observer for History {
    fn exchanged(&self, exchange: &Arc<Exchange>) {
        let Exchange { request, credentials, response: Some(response) } = &**exchange else {
            return;
        };
        let (mut facts, status) = (lock(&self.0), response.status());
        let is_signed = credentials.is_some() && !request.account.is_anonymous();
        if !response.is_success() {
            let has_401 = facts.refusals.get(&request.account).is_some_and(|old| old.status == 401);
            if is_signed && (status == 401 || !has_401) {
                facts
                    .refusals
                    .insert(request.account.clone(), Refusal { request: request.clone(), status });
            }
        } else if request.method == Method::DELETE {
            facts.existing.remove(request.url.path());
            facts.deleted.insert(request.url.clone());
        } else if !facts.existing.contains(request.url.path()) {
            facts.existing.insert(request.url.path().to_owned());
        }
        if is_signed && response.is_success() && request.method == Method::GET {
            let reads = facts.allowed_reads.entry(request.account.clone()).or_default();
            if reads.len() < KEPT_READS
                && reads.iter().all(|read| read.url.path() != request.url.path())
            {
                reads.push(request.clone());
            }
        }
    }
}
