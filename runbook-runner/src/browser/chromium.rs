//! The one browser of a runner.

use std::collections::HashMap;
use std::path::PathBuf;

use runbook_browser::Browser;
use tokio::sync::{Mutex, OnceCell};

use crate::environment::Environment;
use crate::{Error, Result};

/// Starts with the first pass that needs it.
#[derive(Default)]
pub(crate) struct Chromium {
    browser: OnceCell<Result<Browser>>,
    /// For each `loginPath` that a made-up user has tried.
    pub(super) strangers: Mutex<HashMap<String, Stranger>>,
}

/// What became of a made-up user at a sign-in form.
#[derive(Clone)]
pub(super) enum Stranger {
    Refused,
    /// The form went and a session began, on the page at `path`.
    GotAsFar {
        path: String,
    },
    /// As after a 429 or a 5xx.
    GotNoAnswer,
}

impl Chromium {
    pub(super) async fn get(&self, environment: &Environment) -> Result<&Browser> {
        self.browser.get_or_init(|| launch(environment)).await.as_ref().map_err(Error::clone)
    }

    /// The app may have changed since the run before.
    pub(crate) fn start_run(&self) {
        // Between two runs, no pass holds the lock.
        if let Ok(mut strangers) = self.strangers.try_lock() {
            strangers.clear();
        }
    }

    pub(crate) fn stop(&self) {
        if let Some(Ok(browser)) = self.browser.get() {
            browser.stop();
        }
    }
}

async fn launch(environment: &Environment) -> Result<Browser> {
    let project = &environment.project;
    let configured = project.config.harness.browser.program.as_ref();
    let program =
        environment.settings.browser.as_ref().or(configured).map(|name| {
            if name.contains('/') { project.root.join(name) } else { PathBuf::from(name) }
        });
    let help =
        "to use another browser, set `harness.browser.program` in the config, or RUNBOOKS_BROWSER";
    Browser::launch(program.as_deref()).await.map_err(|error| Error::blocked(error).help(help))
}

/// A plain `?` would fail the cell also where the browser is at fault, and not the page.
pub(crate) fn browser_error(error: runbook_browser::Error) -> Error {
    match error {
        runbook_browser::Error::Page(message) => Error::failed(message),
        other => Error::blocked(other),
    }
}
