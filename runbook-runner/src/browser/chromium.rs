//! The one browser of a runner.

use std::path::PathBuf;

use runbook_browser::Browser;
use tokio::sync::OnceCell;

use crate::environment::Environment;
use crate::{Error, Result};

/// Starts with the first pass that needs it.
#[derive(Default)]
pub(crate) struct Chromium(OnceCell<Result<Browser>>);

impl Chromium {
    pub(super) async fn get(&self, environment: &Environment) -> Result<&Browser> {
        self.0.get_or_init(|| launch(environment)).await.as_ref().map_err(Error::clone)
    }

    pub(crate) fn stop(&self) {
        if let Some(Ok(browser)) = self.0.get() {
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
