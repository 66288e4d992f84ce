//! What a pass's requests have shown so far, for the rules that look back at them.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};

use reqwest::{Method, Url};
use runbook_core::lock;
use runbook_format::Role;

use super::observer::{Exchange, Observer};

#[derive(Default)]
pub(crate) struct History {
    deleted: Mutex<HashSet<Url>>,
    /// The accounts whose own credentials got a 401.
    unauthorized: Mutex<BTreeSet<Role>>,
}

impl History {
    pub(crate) fn has_deleted(&self, url: &Url) -> bool {
        lock(&self.deleted).contains(url)
    }

    /// The accounts whose own credentials got a 401 since this was last asked.
    pub(super) fn take_unauthorized(&self) -> BTreeSet<Role> {
        std::mem::take(&mut lock(&self.unauthorized))
    }
}

impl Observer for History {
    fn exchanged(&self, exchange: &Arc<Exchange>) {
        let Exchange { request, credentials, response: Some(response) } = &**exchange else {
            return;
        };
        if request.method == Method::DELETE && response.is_success() {
            lock(&self.deleted).insert(request.url.clone());
        }
        if credentials.is_some() && response.status() == 401 {
            lock(&self.unauthorized).insert(request.account.clone());
        }
    }
}
