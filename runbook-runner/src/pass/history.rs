//! What a pass's requests have shown so far, for the rules that look back at them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use reqwest::{Method, Url};
use runbook_core::lock;
use runbook_format::Role;

use super::generated::GeneratedValues;
use super::observer::{Exchange, Observer};
use crate::Request;

/// Enough to find one that a stranger may not read, and few enough to try them all.
const KEPT_READS: usize = 6;

pub(crate) struct History {
    /// The pass's `<unique>`.
    unique: String,
    generated: Arc<GeneratedValues>,
    /// Only probes ask what was written.
    keeps_bodies: bool,
    facts: Mutex<Facts>,
}

#[derive(Default)]
struct Facts {
    deleted: HashSet<Url>,
    /// How many writes have got a 2xx.
    accepted_writes: usize,
    /// Their bodies, but for those of logins.
    written: Vec<Bytes>,
    /// The URLs, less their query, that have given some account a 2xx, and were not deleted since.
    existing: HashSet<String>,
    /// The first `GET`s that each account was allowed.
    allowed_reads: BTreeMap<Role, Vec<Request>>,
    /// The URL and the body of each request that had `<unique>` in them, and got a 2xx.
    accepted_with_unique: BTreeSet<String>,
    /// Of the current cell: each account's last 401, or else its last 403, or else any other refusal.
    refusals: BTreeMap<Role, Refusal>,
}

/// A request that carried its account's credentials, and the status that it got.
pub(crate) struct Refusal {
    pub(crate) request: Request,
    pub(crate) status: u16,
}

impl History {
    pub(super) fn new(unique: String, generated: Arc<GeneratedValues>, keeps_bodies: bool) -> Self {
        Self { unique, generated, keeps_bodies, facts: Mutex::default() }
    }

    /// Whether `text` holds `<unique>` or a `<new uuid>`, which no other pass has.
    fn is_unique(&self, text: &str) -> bool {
        text.contains(&self.unique) || self.generated.has_uuid_in(text)
    }

    /// Whether the path names something by `<unique>` that no request of this pass has made.
    pub(crate) fn was_never_made(&self, url: &Url) -> bool {
        let accepted = &lock(&self.facts).accepted_with_unique;
        let mut named = url.path().split('/').filter(|segment| self.is_unique(segment));
        named.any(|segment| !accepted.iter().any(|text| text.contains(segment)))
    }

    pub(crate) fn accepted_writes(&self) -> usize {
        lock(&self.facts).accepted_writes
    }

    /// The bodies of the writes that have got a 2xx.
    pub(crate) fn written(&self) -> Vec<Bytes> {
        lock(&self.facts).written.clone()
    }

    pub(crate) fn has_deleted(&self, url: &Url) -> bool {
        lock(&self.facts).deleted.contains(url)
    }

    pub(crate) fn has_seen_exist(&self, url: &Url) -> bool {
        lock(&self.facts).existing.contains(without_query(url))
    }

    pub(super) fn allowed_reads(&self, role: &Role) -> Vec<Request> {
        lock(&self.facts).allowed_reads.get(role).cloned().unwrap_or_default()
    }

    /// One for each account that was refused since this was last asked.
    pub(crate) fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut lock(&self.facts).refusals).into_values().collect()
    }
}

impl Observer for History {
    fn exchanged(&self, exchange: &Arc<Exchange>) {
        let Exchange { request, credentials, response: Some(response) } = &**exchange else {
            return;
        };
        let (mut facts, status) = (lock(&self.facts), response.status());
        let is_signed = credentials.is_some() && !request.account.is_anonymous();
        if !response.is_success() {
            let weight = |status| [403, 401].iter().position(|&known| known == status);
            let old = facts.refusals.get(&request.account);
            if is_signed && old.is_none_or(|old| weight(status) >= weight(old.status)) {
                facts
                    .refusals
                    .insert(request.account.clone(), Refusal { request: request.clone(), status });
            }
        } else if request.method == Method::DELETE {
            facts.existing.remove(without_query(&request.url));
            facts.deleted.insert(request.url.clone());
        } else if !facts.existing.contains(without_query(&request.url)) {
            facts.existing.insert(without_query(&request.url).to_owned());
        }
        if response.is_success() {
            facts.accepted_writes += usize::from(request.is_write());
            if self.keeps_bodies && request.is_write() && credentials.is_some() {
                facts.written.extend(request.body.clone());
            }
            let body = str::from_utf8(request.body()).unwrap_or_default();
            for text in [request.url.as_str(), body] {
                if self.is_unique(text) {
                    facts.accepted_with_unique.insert(text.to_owned());
                }
            }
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

fn without_query(url: &Url) -> &str {
    url.as_str().split('?').next().unwrap_or_default()
}
