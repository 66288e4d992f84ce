//! What stands in for the browser without the feature `ui`.

use std::sync::Arc;

use runbook_format::PlannedCell;

use crate::run::{Scope, Session};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Chromium {}

#[derive(Default)]
pub(crate) struct Screens {}

impl Chromium {
    pub(crate) fn stop(&self) {}
}

impl Screens {
    pub(crate) async fn prepare(&self, _: &Arc<Session>) -> Result<Option<String>> {
        Err(absent())
    }

    pub(crate) async fn capture(&self, _: &Session) {}

    pub(crate) async fn close(&self) {}
}

pub(crate) async fn step(_: &mut Scope, _: PlannedCell) -> Result {
    Err(absent())
}

fn absent() -> Error {
    Error::blocked("a ui runbook needs the browser")
        .help("give `runbook-harness` the feature `ui` in Cargo.toml")
}
