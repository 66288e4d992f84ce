//! What stands in for the OpenAPI checks without the feature `openapi`.

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::secrets::Secrets;
use runbook_format::{Error, Project};

use crate::app::App;
use crate::http::BaseUrl;
use crate::{Request, Response, Settings};

/// There is none without the feature `openapi`.
pub(crate) enum Contract {}

/// Nor is there one of these.
pub(crate) enum Breach {}

impl Contract {
    pub(crate) fn of(project: &Project, _: &Settings) -> Result<Option<Self>, Error> {
        if project.config.harness.openapi.is_none() {
            return Ok(None);
        }
        Err(Error::new(
            "the config sets `harness.openapi`, which needs the feature `openapi`; run `cargo add --dev runbook-harness --features openapi`",
        ))
    }

    pub(crate) async fn load(&self, _: &App, _: &BaseUrl) -> crate::Result {
        match *self {}
    }

    pub(crate) fn check(&self, _: &BaseUrl, _: &Request, _: &Response) -> Vec<Breach> {
        match *self {}
    }

    pub(crate) fn explain(&self, _: &[(Breach, Span)], _: &Secrets) -> Vec<Diagnostic> {
        match *self {}
    }

    pub(crate) fn require_an_operation(&self) -> Result<(), Error> {
        match *self {}
    }

    pub(crate) fn warnings(&self, _: bool) -> Vec<String> {
        match *self {}
    }
}

impl Breach {
    pub(crate) fn hide_in(&self, _: &Secrets) {
        match *self {}
    }

    pub(crate) fn repeats(&self, _: &Self) -> bool {
        match *self {}
    }
}
