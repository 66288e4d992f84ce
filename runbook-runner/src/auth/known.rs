//! What a run has learnt about the accounts of one app.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use reqwest::{Method, Url};
use runbook_core::lock;
use runbook_format::Role;

use super::Credentials;
use super::sign_up::Profile;
use crate::Result;

#[derive(Default)]
pub(crate) struct KnownAccounts {
    /// A pass holds the lock while it asks the app, so that the others need not ask too.
    by_role: Mutex<BTreeMap<Role, Arc<tokio::sync::Mutex<Knowledge>>>>,
    /// The role that first signed in with each set of headers, or with each login.
    owners: Mutex<HashMap<String, Role>>,
    /// A pass holds the lock while it signs in, so that the others wait for its session.
    shared: Mutex<BTreeMap<Role, Arc<tokio::sync::Mutex<SharedLogin>>>>,
}

/// A login with `"shared": true`.
#[derive(Default)]
pub(crate) struct SharedLogin {
    /// A failure is kept too, so that a wrong password is tried once.
    pub(crate) session: Option<Result<Session>>,
    pub(crate) profile: Option<Arc<Profile>>,
}

/// All that a login gave.
#[derive(Clone, Default)]
pub(crate) struct Session {
    pub(crate) credentials: Credentials,
    /// Each `Set-Cookie`, with the URL that it came from. Every pass keeps a jar of its own.
    pub(crate) cookies: Vec<(Url, String)>,
    /// Whether the login's reply shows that the account is signed in.
    pub(crate) is_proven: bool,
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

    pub(crate) fn shared_login(&self, role: &Role) -> Arc<tokio::sync::Mutex<SharedLogin>> {
        lock(&self.shared).entry(role.clone()).or_default().clone()
    }

    /// Notes that `role` signs in with this fingerprint, and gives another role that does too.
    pub(crate) fn other_owner(&self, role: &Role, fingerprint: String) -> Option<Role> {
        let owner = lock(&self.owners).entry(fingerprint).or_insert_with(|| role.clone()).clone();
        (owner != *role).then_some(owner)
    }

    /// For a new run, before which the app may have changed.
    pub(crate) fn forget(&self) {
        lock(&self.by_role).clear();
        lock(&self.owners).clear();
        lock(&self.shared).clear();
    }
}
