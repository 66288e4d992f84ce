//! An `agent.yaml`, and the playbooks in its folder.

mod load;
mod settings;

use std::path::PathBuf;

use runbook_core::diagnostic::Source;
pub use settings::Language;
use settings::Settings;

use crate::playbook::{self, Status};
use crate::{Error, Finding, Playbook, Registry};

/// An `agent.yaml` and the playbooks that it owns, with no problem in any of them.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) settings: Settings,
    pub(crate) source: Source,
    /// Each with its file.
    pub(crate) owned: Vec<(PathBuf, Playbook)>,
    pub(crate) path: PathBuf,
    pub(crate) folder: PathBuf,
    home: PathBuf,
}

impl Agent {
    /// The folder of the registry and the evidence. Unless set, it is `RUNBOOKS_PLAYBOOK_HOME`, or else
    /// `.playbooks` beside the `agent.yaml`.
    #[must_use]
    pub fn home(self, home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), ..self }
    }

    /// `identity.agent_id` or `identity.name`. Else it is the name of its folder, or the whole path where
    /// its home is elsewhere, and so may be shared with another folder of that name.
    pub fn name(&self) -> String {
        let is_at_home = self.home.starts_with(&self.folder);
        let folder =
            self.folder.file_name().filter(|_| is_at_home).unwrap_or(self.folder.as_os_str());
        self.settings.name.clone().unwrap_or_else(|| folder.display().to_string())
    }

    /// For the program that generates candidates.
    pub fn target_language(&self) -> Option<Language> {
        self.settings.target_language
    }

    /// The playbooks in its folder.
    pub fn playbooks(&self) -> impl Iterator<Item = &Playbook> {
        self.owned.iter().map(|(_, playbook)| playbook)
    }

    /// Its registry.
    pub fn registry(&self) -> Registry {
        Registry::at(&self.home)
    }

    /// The active playbooks for a finding: of its folder, and of the candidates that it has saved.
    pub fn matching(&self, finding: &Finding) -> Result<Vec<Playbook>, Error> {
        let all = self.playbooks().cloned().chain(self.saved()?);
        Ok(all
            .filter(|playbook| playbook.status == Status::Active && playbook.is_for(finding))
            .collect())
    }

    /// Puts its playbooks into the registry, in place of those that it had there: all of them, or none.
    pub fn register(&self) -> Result<(), Error> {
        self.registry().replace(&self.name(), self.playbooks())
    }

    pub(crate) fn parse(&self, name: &str, yaml: &str) -> Result<Playbook, Error> {
        let parsed = playbook::parse(&Source::new(name, yaml), &self.settings.domains);
        Ok(self.adopt(parsed.playbook.map_err(Error::Invalid)?))
    }

    /// Adds the agent's context builders to a playbook that writes.
    fn adopt(&self, mut playbook: Playbook) -> Playbook {
        if !playbook.writes() {
            return playbook;
        }
        for builder in &self.settings.context.declared_context_builders {
            if !playbook.context.declared_context_builders.contains(builder) {
                playbook.context.declared_context_builders.push(builder.clone());
            }
        }
        playbook
    }

    /// The candidates that it has saved in the registry.
    pub(crate) fn saved(&self) -> Result<Vec<Playbook>, Error> {
        let mut saved = Vec::new();
        for entry in self.registry().list()? {
            if entry.generated && entry.agent == self.name() {
                saved.push(self.parse(&format!("the saved {}", entry.playbook_id), &entry.yaml)?);
            }
        }
        Ok(saved)
    }
}
