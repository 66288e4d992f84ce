//! An `agent.yaml`, and the playbooks in its folder.

mod load;
mod settings;

use std::path::PathBuf;

use runbook_core::diagnostic::Source;
use runbook_core::files;
use runbook_core::spelling::suggest;
pub use settings::Language;
use settings::Settings;

use crate::playbook::{self, Status};
use crate::{Builder, Error, Finding, Playbook, Registry};

/// An `agent.yaml` and the playbooks that it owns, with no problem in any of them.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) settings: Settings,
    pub(crate) source: Source,
    /// Each with its file.
    pub(crate) owned: Vec<(PathBuf, Playbook)>,
    pub(crate) path: PathBuf,
    folder: PathBuf,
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
        Ok(all.filter(|own| own.status == Status::Active && own.is_for(finding)).collect())
    }

    /// Starts to give code to one of its playbooks, or to a candidate that it has saved.
    pub fn playbook(&self, id: &str) -> Result<Builder, Error> {
        if let Some((file, playbook)) = self.owned.iter().find(|(_, own)| own.playbook_id == id) {
            return Ok(Builder::new(self.clone(), playbook.clone(), Some(file.clone())));
        }
        let saved = self.saved()?;
        match saved.iter().find(|own| own.playbook_id == id) {
            Some(playbook) => Ok(Builder::new(self.clone(), playbook.clone(), None)),
            None => {
                let help =
                    suggest(id, self.playbooks().chain(&saved).map(|own| own.playbook_id.as_str()));
                Err(Error::Refused(format!("{} has no playbook `{id}`; {help}", self.source.path)))
            }
        }
    }

    /// Like [`Agent::playbook`], for the text of a generated `playbook.yaml`. The approver is shown all of
    /// it. It is registered only by [`Book::save`](crate::Book::save).
    pub fn candidate(&self, yaml: &str) -> Result<Builder, Error> {
        if !self.settings.can_generate_candidate {
            return Err(Error::Refused(format!(
                "{} does not have `can_generate_candidate: true`",
                self.source.path
            )));
        }
        if yaml.len() as u64 > files::MAX_TEXT_BYTES {
            return Err(Error::Refused(format!(
                "the candidate is larger than {} MiB",
                files::MAX_TEXT_BYTES >> 20
            )));
        }
        let playbook = self.parse("the candidate", yaml)?;
        let id = &playbook.playbook_id;
        if self.playbooks().any(|own| own.playbook_id == *id)
            || self.registry().list()?.iter().any(|own| own.playbook_id == *id)
        {
            return Err(Error::Refused(format!(
                "a candidate cannot take the id of the playbook `{id}`"
            )));
        }
        Ok(Builder::new(self.clone(), Playbook { is_candidate: true, ..playbook }, None))
    }

    /// Puts its playbooks into the registry, in place of those that it had there: all of them, or none.
    pub fn register(&self) -> Result<(), Error> {
        self.registry().replace(self)
    }

    fn parse(&self, name: &str, yaml: &str) -> Result<Playbook, Error> {
        let parsed = playbook::parse(&Source::new(name, yaml), &self.settings.domains);
        Ok(self.adopt(parsed.playbook.map_err(Error::Invalid)?))
    }

    /// The agent's own context is built before any of its playbooks writes.
    fn adopt(&self, mut playbook: Playbook) -> Playbook {
        let writes = playbook.writes();
        for builder in self.settings.context.declared_context_builders.iter().filter(|_| writes) {
            if !playbook.context.declared_context_builders.contains(builder) {
                playbook.context.declared_context_builders.push(builder.clone());
            }
        }
        playbook
    }

    fn saved(&self) -> Result<Vec<Playbook>, Error> {
        let all = self.registry().list()?;
        let own = all.iter().filter(|own| own.generated && own.agent == self.name());
        own.map(|own| self.parse(&format!("the saved {}", own.playbook_id), &own.yaml)).collect()
    }
}
