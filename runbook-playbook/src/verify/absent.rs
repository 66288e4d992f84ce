//! What stands in for runbooks without the feature `verify`.

use std::path::Path;

use crate::evidence::Cell;
use crate::playbook::Step;

pub(crate) enum Runbook {}

impl Runbook {
    pub(crate) fn of(_step: &Step, _folder: &Path) -> Result<Self, String> {
        Err("`verify` needs the feature `verify` of runbook-playbook".into())
    }

    pub(crate) fn writes(&self) -> &[String] {
        match *self {}
    }

    pub(crate) fn run(&self) -> (Vec<Cell>, Option<String>) {
        match *self {}
    }
}
