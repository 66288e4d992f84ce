//! What the steps of a run can see of their playbook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runbook_core::files;

use crate::verify::Runbook;
use crate::{Agent, Playbook, Tool};

/// A playbook with its agent and its tools.
pub(crate) struct Definition {
    pub(crate) agent: Agent,
    pub(crate) playbook: Playbook,
    /// `None` for a candidate, saved or not.
    pub(crate) file: Option<PathBuf>,
    pub(crate) tools: BTreeMap<String, Tool>,
    /// By the index of their step.
    pub(crate) runbooks: BTreeMap<usize, Arc<Runbook>>,
}

impl Definition {
    /// The name of a YAML file that is no longer what was loaded.
    pub(super) fn changed_file(&self) -> Option<String> {
        let differs =
            |file: &Path, loaded: &str| !files::read(file).is_ok_and(|text| text == loaded);
        if let Some(file) = &self.file
            && differs(file, &self.playbook.yaml)
        {
            return Some(file.display().to_string());
        }
        if differs(&self.agent.path, &self.agent.source.text) {
            return Some(self.agent.path.display().to_string());
        }
        let is_saved_candidate = self.file.is_none() && !self.playbook.is_candidate;
        if is_saved_candidate {
            let registered = self.agent.registry().list().unwrap_or_default();
            if !registered.iter().any(|entry| entry.yaml == self.playbook.yaml) {
                return Some("the registry".into());
            }
        }
        None
    }
}
