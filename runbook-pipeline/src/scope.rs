//! What the calls of a run share, and one call's position among them.

use std::collections::HashSet;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::lock;
use runbook_core::secrets::Secrets;

use crate::cache::CacheContext;
use crate::trajectory::CallNode;
use crate::{CancellationToken, Error, Part};

/// Where the cases that are tests were written.
pub(crate) type TestedCases = HashSet<&'static Location<'static>>;

/// What all the calls of a run share.
pub(crate) struct RunState {
    pub(crate) cache: CacheContext,
    pub(crate) by_name: Arc<dyn CallByName>,
    /// Known only under the harness.
    pub(crate) tested: Option<Arc<TestedCases>>,
    pub(crate) cancellation: CancellationToken,
    /// The first error that no caller may handle.
    pub(crate) fatal: Mutex<Option<Error>>,
}

/// Calls a unit that is chosen at run time.
pub(crate) trait CallByName: Send + Sync {
    fn call<'a>(
        &'a self,
        caller: &'a CallScope,
        name: &'a str,
        input: Json,
    ) -> BoxFuture<'a, Result<Json, Error>>;
}

/// One call, and the run that it belongs to.
#[derive(Clone)]
pub(crate) struct CallScope {
    pub(crate) run: Arc<RunState>,
    pub(crate) node: Arc<CallNode>,
}

impl CallScope {
    /// The scope of a call that this one makes.
    pub(crate) fn enter(&self, name: &str, part: Part) -> Self {
        Self { run: self.run.clone(), node: self.node.add_child(name, part) }
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.run.cache.secrets
    }

    /// Gives `error` this call's path, unless it has one from a call further down.
    pub(crate) fn locate_error(&self, mut error: Error) -> Error {
        if error.path.is_empty() {
            error.path.clone_from(&self.node.path);
            self.run.cache.declared.find_in_text(&error.message, self.secrets());
            error.message = self.secrets().find_and_mask(&error.message);
        }
        if error.kind.fails_the_run() {
            lock(&self.run.fatal).get_or_insert_with(|| error.clone());
        }
        error
    }
}
