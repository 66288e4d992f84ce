//! What stands in for pipelines without the feature `pipeline`.

use std::convert::Infallible;

use runbook_format::{Error, RunbookId};

use crate::results::CellResult;
use crate::run::Run;

#[derive(Default)]
pub(crate) struct Suite {}

pub(crate) struct Case {
    pub(crate) group: RunbookId,
    pub(crate) name: String,
    never: Infallible,
}

pub(crate) fn cases(_: Suite) -> Result<Vec<Case>, Error> {
    Ok(Vec::new())
}

impl Case {
    pub(crate) fn run(&self, _: &Run) -> CellResult {
        match self.never {}
    }
}
