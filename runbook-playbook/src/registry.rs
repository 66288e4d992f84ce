//! `registry.json`: the playbooks that agents have registered. It is one file, so one rename changes it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use runbook_core::files::{self, Lock, Transaction};
use serde::{Deserialize, Serialize};

use crate::playbook::{SafetyClass, Status};
use crate::{Error, Playbook, journal};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

/// The folder that holds the registered playbooks and the evidence of runs. Agents may share one.
#[derive(Debug, Clone)]
pub struct Registry {
    pub(crate) home: PathBuf,
}

/// A playbook as it was when it was registered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Registered {
    /// No other in the registry has it.
    pub playbook_id: String,
    /// The name of the agent that owns it.
    pub agent: String,
    /// Its own version.
    pub version: Option<String>,
    /// Whether it may still run.
    pub status: Status,
    /// How much it can change.
    pub safety_class: SafetyClass,
    /// Whether it was a candidate, and so has no file.
    pub generated: bool,
    /// All of its text.
    pub yaml: String,
}

#[derive(Serialize, Deserialize)]
struct RegistryFile<T> {
    version: u32,
    playbooks: T,
}

impl Registry {
    /// The one in this folder, which need not exist yet.
    pub fn at(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into() }
    }

    /// The one that an agent in this folder has unless [`Agent::home`](crate::Agent::home) is set.
    pub fn of_folder(folder: &Path) -> Self {
        Self::at(Self::home_of(folder))
    }

    pub(crate) fn home_of(folder: &Path) -> PathBuf {
        let set = std::env::var_os("RUNBOOKS_PLAYBOOK_HOME").filter(|home| !home.is_empty());
        set.map_or_else(|| folder.join(".playbooks"), PathBuf::from)
    }

    fn path(&self) -> PathBuf {
        self.home.join("registry.json")
    }

    /// By id.
    pub fn list(&self) -> Result<Vec<Registered>, Error> {
        let text = match files::read_at_most(&self.path(), MAX_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            read => read?,
        };
        let text = text.trim_start_matches('\u{feff}');
        let refuse = |why: String| Error::Io(files::at(&self.path())(std::io::Error::other(why)));
        let damaged = |why| refuse(format!("it is damaged: {why}"));
        if serde_json::from_str::<RegistryFile<serde::de::IgnoredAny>>(text)
            .map_err(damaged)?
            .version
            > VERSION
        {
            return Err(refuse(
                "a newer version of runbook-playbook wrote it; upgrade to read it".into(),
            ));
        }
        Ok(serde_json::from_str::<RegistryFile<_>>(text).map_err(damaged)?.playbooks)
    }

    /// The journal of each run, oldest first. [`Evidence::read`](crate::Evidence::read) opens one.
    pub fn journals(&self) -> Result<Vec<PathBuf>, Error> {
        Ok(journal::list(&self.home)?)
    }

    /// Replaces the playbooks of `agent`. Its saved candidates stay, unless a file has their id now.
    pub(crate) fn replace<'p>(
        &self,
        agent: &str,
        playbooks: impl Iterator<Item = &'p Playbook>,
    ) -> Result<(), Error> {
        let new: Vec<_> = playbooks.map(|playbook| Registered::new(agent, playbook)).collect();
        let is_replaced =
            |old: &Registered| old.agent == agent && (!old.generated || old.shares_id_with(&new));
        self.update(is_replaced, &new)
    }

    pub(crate) fn save(&self, agent: &str, candidate: &Playbook) -> Result<(), Error> {
        let new = Registered::new(agent, candidate);
        self.update(|old| *old == new, std::slice::from_ref(&new))
    }

    fn update(
        &self,
        is_replaced: impl Fn(&Registered) -> bool,
        new: &[Registered],
    ) -> Result<(), Error> {
        let _lock = self.lock("registry.lock")?;
        let mut playbooks = self.list()?;
        playbooks.retain(|old| !is_replaced(old));
        if let Some(taken) = playbooks.iter().find(|old| old.shares_id_with(new)) {
            let Registered { playbook_id, agent, .. } = taken;
            return Err(Error::Refused(format!(
                "nothing was registered: the agent `{agent}` has `{playbook_id}` already"
            )));
        }
        playbooks.extend_from_slice(new);
        playbooks.sort_by(|a, b| a.playbook_id.cmp(&b.playbook_id));
        let text = serde_json::to_string_pretty(&RegistryFile { version: VERSION, playbooks })
            .map_err(std::io::Error::other)?;
        let mut transaction = Transaction::default();
        transaction.write(self.path(), text + "\n");
        Ok(transaction.commit()?)
    }

    fn lock(&self, name: &str) -> std::io::Result<Lock> {
        std::fs::create_dir_all(&self.home).map_err(files::at(&self.home))?;
        Lock::exclusive(&self.home.join(name))
    }
}

impl Registered {
    fn new(agent: &str, playbook: &Playbook) -> Self {
        Self {
            playbook_id: playbook.playbook_id.clone(),
            agent: agent.into(),
            version: playbook.version.clone(),
            status: playbook.status,
            safety_class: playbook.safety_class,
            generated: playbook.is_candidate,
            yaml: playbook.yaml.clone(),
        }
    }

    fn shares_id_with(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.playbook_id == self.playbook_id)
    }
}
