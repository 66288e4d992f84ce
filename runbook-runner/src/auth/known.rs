//! What a run has learnt about the accounts of one app.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use reqwest::{Method, Url};
use runbook_core::lock;
use runbook_format::Role;

use super::Credentials;

#[derive(Default)]
pub(crate) struct KnownAccounts {
    /// A pass holds the lock while it asks the app, so that the others need not ask too.
    by_role: Mutex<BTreeMap<Role, Arc<tokio::sync::Mutex<Knowledge>>>>,
    /// The role that first signed in with each set of headers.
    owners: Mutex<HashMap<String, Role>>,
}

#[derive(Default)]
pub(crate) struct Knowledge {
    /// Whether the app has told the account from a stranger.
    pub(crate) is_signed_in: bool,
    /// The status that made-up credentials of its kind got for each request.
    pub(crate) stranger_got: HashMap<(Method, Url), u16>,
}

impl KnownAccounts {
    pub(crate) fn of(&self, role: &Role) -> Arc<tokio::sync::Mutex<Knowledge>> {
        lock(&self.by_role).entry(role.clone()).or_default().clone()
    }

    /// Notes that `role` has these credentials, and gives another role that has them too.
    pub(crate) fn other_owner(&self, role: &Role, credentials: &Credentials) -> Option<Role> {
        let fingerprint = credentials.fingerprint()?;
        let owner = lock(&self.owners).entry(fingerprint).or_insert_with(|| role.clone()).clone();
        (owner != *role).then_some(owner)
    }

    /// For a new run, before which the app may have changed.
    pub(crate) fn forget(&self) {
        lock(&self.by_role).clear();
        lock(&self.owners).clear();
    }
}
