//! What stands in for the browser without the feature `ui`.

use std::sync::Arc;

use crate::pass::PassState;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Chromium {}

pub(crate) struct PassBrowser {}

impl Chromium {
    pub(crate) fn start_run(&self) {}

    pub(crate) fn stop(&self) {}
}

impl PassBrowser {
    pub(crate) fn new(_: Arc<PassState>, _: Arc<Chromium>) -> Self {
        Self {}
    }

    pub(crate) async fn prepare(&self) -> Result<Option<String>> {
        Err(absent())
    }

    pub(crate) async fn note_screen(&self) {}

    pub(crate) async fn close(&self) {}
}

pub(crate) fn absent() -> Error {
    Error::blocked("a ui runbook needs the browser")
        .help("give `runbook-harness` the feature `ui` in Cargo.toml")
}
