//! What the calls of a run share, and one place among them.

use std::sync::{Arc, Mutex};

use runbook_core::lock;
use runbook_core::secrets::{Credential, Secrets};

use crate::cache::Store;
use crate::catalog::Catalog;
use crate::trajectory::Node;
use crate::{CancellationToken, Error, Part};

/// What all the calls of a run share.
pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) catalog: Catalog,
    pub(crate) secrets: Arc<Secrets>,
    pub(crate) environment: Vec<Credential>,
    pub(crate) cancellation: CancellationToken,
    /// The first error that no caller may handle.
    pub(crate) fatal: Mutex<Option<Error>>,
}

/// A place in a run.
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) run: Arc<Shared>,
    pub(crate) node: Arc<Node>,
}

impl Scope {
    pub(crate) fn enter(&self, name: &str, part: Part) -> Self {
        Self { run: self.run.clone(), node: self.node.add(name, part) }
    }

    /// Places an error here, unless it has a place.
    pub(crate) fn blame(&self, mut error: Error) -> Error {
        if error.path.is_empty() {
            error.path.clone_from(&self.node.path);
            error.message = self.run.secrets.find_and_mask(&error.message);
        }
        if error.kind.fails_the_run() {
            lock(&self.run.fatal).get_or_insert_with(|| error.clone());
        }
        error
    }
}
