//! What stands in for runbooks without the feature `verify`.

use std::path::Path;

use crate::evidence::Cell;
use crate::playbook::Step;

/// None can be made.
pub(crate) struct Runbook(Never);

enum Never {}

impl Runbook {
    pub(crate) fn of(_step: &Step, _folder: &Path) -> Result<Self, String> {
        Err("`verify` needs the feature `verify` of runbook-playbook".into())
    }

    pub(crate) fn writes(&self) -> &[String] {
        match self.0 {}
    }

    pub(crate) fn run(&self) -> (Vec<Cell>, Option<String>) {
        match self.0 {}
    }
}
