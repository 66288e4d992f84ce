//! What stands in for pipelines without the feature `pipeline`.

use std::convert::Infallible;

use runbook_format::{Error, RunbookId};

use crate::environment::Environment;
use crate::results::CellResult;
use crate::{Cancel, Harness};

/// A case of a unit or a pipeline, as a test. There is none without the feature `pipeline`.
pub struct PipelineCase {
    /// `pipeline::<its unit or pipeline>`.
    pub group: RunbookId,
    /// Its name within the group.
    pub name: String,
    never: Infallible,
}

impl PipelineCase {
    /// Takes the cases of the harness's pipelines.
    pub fn take_all(_: &mut Harness) -> Result<Vec<Self>, Error> {
        Ok(Vec::new())
    }

    pub(crate) fn run(&self, _: &Environment, _: &Cancel) -> CellResult {
        match self.never {}
    }
}
