//! An `agent.yaml`, and the playbooks in its folder.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use runbook_core::diagnostic::{Diagnostic, Source, Spanned};
use runbook_core::files;
use runbook_core::spelling::{near_miss, suggest};

use crate::playbook::{self, Context, Parsed, Status};
use crate::yaml::{self, Field};
use crate::{Builder, Error, Finding, Playbook, Problem, Registry};

/// The domains that every agent has.
const DOMAINS: [&str; 9] = [
    "compliance",
    "cost",
    "data",
    "identity",
    "network",
    "operations",
    "performance",
    "reliability",
    "security",
];
const KEYS: [&str; 5] =
    ["can_trigger", "can_generate_candidate", "owned_playbook_ids", "context", "target_language"];

/// Folders below this depth are not searched, which also ends a loop of symlinks.
const MAX_DEPTH: usize = 6;

runbook_core::keywords! {
    /// What the code of a generated candidate is to be written in.
    #[allow(missing_docs)]
    pub Language {
        Rust = "rust",
        Python = "python",
        Bash = "bash",
        Terraform = "terraform",
    }
}

/// An `agent.yaml` and the playbooks that it owns, with no problem in any of them.
#[derive(Debug, Clone)]
pub struct Agent {
    pub(crate) settings: Settings,
    pub(crate) source: Source,
    /// Each with its file.
    pub(crate) owned: Vec<(PathBuf, Playbook)>,
    pub(crate) path: PathBuf,
    home: PathBuf,
}

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) name: String,
    pub(crate) can_trigger: bool,
    can_generate_candidate: bool,
    owned_ids: Vec<Spanned<String>>,
    context: Context,
    target_language: Option<Language>,
    domains: Vec<String>,
}

impl Agent {
    /// Reads an `agent.yaml`, or the one in a folder, and each playbook under it.
    ///
    /// [`Error::Invalid`] has the problems of all the files at once.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let file = if given.is_dir() { given.join("agent.yaml") } else { given.to_owned() };
        let source = Source::new(file.display().to_string(), files::read(&file)?);
        let path = std::path::absolute(&file)?;
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let (settings, mut own_problems) = yaml::read(&source, |top| settings(top, &folder_name));
        let domains = settings
            .as_ref()
            .map_or_else(|| DOMAINS.map(String::from).into(), |own| own.domains.clone());
        // Where the list itself is wrong, no playbook is blamed for missing from it.
        let listed =
            settings.as_ref().map(|own| &own.owned_ids).filter(|_| own_problems.is_empty());

        let (mut owned, mut problems, mut all_have_ids) = (Vec::new(), Vec::new(), true);
        let mut files_by_id = BTreeMap::new();
        for file in search(file.parent().unwrap_or(&file), 0)? {
            let name = file.display().to_string();
            let text = match files::read(&file) {
                Ok(text) => text,
                Err(error) => {
                    problems.push(Problem::unreadable(&name, &error));
                    all_have_ids = false;
                    continue;
                }
            };
            let source = Source::new(&name, text);
            let Parsed { id, playbook } = playbook::parse(&source, &domains);
            all_have_ids &= id.is_some();
            let misplaced = id.and_then(|Spanned { value: id, span }| {
                let message = match files_by_id.insert(id.clone(), name) {
                    Some(other) => format!("{other} has the id `{id}` too"),
                    None if listed.is_some_and(|all| all.iter().all(|own| own.value != id)) => {
                        format!("`{id}` is not among the agent's `owned_playbook_ids`")
                    }
                    None => return None,
                };
                Some(Diagnostic::new(span, message))
            });
            problems.extend(Problem::all(&source, Vec::from_iter(misplaced)));
            match playbook {
                Ok(playbook) => owned.push((std::path::absolute(file)?, playbook)),
                Err(own) => problems.extend(own),
            }
        }
        let ids = settings.iter().flat_map(|own| &own.owned_ids);
        for id in ids.filter(|id| all_have_ids && !files_by_id.contains_key(&id.value)) {
            let help = near_miss(&id.value, files_by_id.keys().map(String::as_str)).map_or_else(
                || format!("write it in playbooks/{}/playbook.yaml", id.value),
                |meant| format!("did you mean `{meant}`?"),
            );
            own_problems.push(
                Diagnostic::new(id.span, format!("no playbook.yaml has the id `{}`", id.value))
                    .help(help),
            );
        }
        problems.splice(0..0, Problem::all(&source, own_problems));
        let settings = settings.filter(|_| problems.is_empty()).ok_or(Error::Invalid(problems))?;
        let mut agent = Self { settings, source, owned, path, home: Registry::home_of(&folder) };
        agent.owned = std::mem::take(&mut agent.owned)
            .into_iter()
            .map(|(file, own)| (file, agent.adopt(own)))
            .collect();
        Ok(agent)
    }

    /// The folder of the registry and the evidence. Unless set, it is `RUNBOOKS_PLAYBOOK_HOME`, or else
    /// `.playbooks` beside the `agent.yaml`.
    #[must_use]
    pub fn home(self, home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), ..self }
    }

    /// `identity.agent_id` or `identity.name`, or else the name of its folder.
    pub fn name(&self) -> &str {
        &self.settings.name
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
        for builder in self
            .settings
            .context
            .declared_context_builders
            .iter()
            .filter(|_| playbook.safety_class != playbook::SafetyClass::Advisory)
        {
            if !playbook.context.declared_context_builders.contains(builder) {
                playbook.context.declared_context_builders.push(builder.clone());
            }
        }
        playbook
    }

    fn saved(&self) -> Result<Vec<Playbook>, Error> {
        let all = self.registry().list()?;
        let own = all.iter().filter(|own| own.generated && own.agent == self.settings.name);
        own.map(|own| self.parse(&format!("the saved {}", own.playbook_id), &own.yaml)).collect()
    }
}

/// Other tools have sections of their own in this file, so only `playbooks` is closed.
fn settings(top: Field<'_>, folder_name: &str) -> Settings {
    let top = top.required().open_section();
    for key in top.keys().filter(|key| *key != "context" && KEYS.contains(key)) {
        top.get(key).problem("belongs under `playbooks`; indent it");
    }
    let own = top.required("playbooks").section(&KEYS);
    if top.get("context").is_mapping()
        && top.get("context").open_section().get("declared_context_builders").is_set()
        && !own.get("context").is_set()
    {
        top.get("context").problem("stands outside `playbooks`, where no playbook gets it; indent it, or give `playbooks` a `context` of its own");
    }
    let identity = top.get("identity").open_section();
    let name = identity.get("agent_id").text().or_else(|| identity.get("name").text());
    let added = top.get("domains").names().into_iter().map(|domain| domain.value.to_lowercase());
    Settings {
        name: name.unwrap_or_else(|| folder_name.to_owned()),
        can_trigger: own.required("can_trigger").flag().unwrap_or(false),
        can_generate_candidate: own.get("can_generate_candidate").flag().unwrap_or(false),
        owned_ids: own.get("owned_playbook_ids").names(),
        context: playbook::context(own.get("context")),
        target_language: own.get("target_language").keyword(),
        domains: DOMAINS.map(String::from).into_iter().chain(added).collect(),
    }
}

/// Each `playbook.yaml` or `*.playbook.yaml`, and any YAML file right in a folder named `playbooks`.
fn search(folder: &Path, depth: usize) -> io::Result<Vec<PathBuf>> {
    let on_disk = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let names = on_disk
        .read_dir()
        .and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>());
    let mut names = names.map_err(files::at(on_disk))?;
    names.sort();
    let mut found = Vec::new();
    for name in names {
        let (path, name) = (folder.join(&name), name.to_string_lossy().to_lowercase());
        let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"));
        if name.starts_with('.') || ["target", "node_modules"].contains(&&*name) {
            continue;
        } else if path.is_dir() && depth < MAX_DEPTH && !path.join("agent.yaml").exists() {
            found.extend(search(&path, depth + 1)?);
        } else if stem.is_some_and(|stem| {
            stem.rsplit('.').next() == Some("playbook")
                || depth > 0 && folder.ends_with("playbooks")
        }) {
            found.push(path);
        }
    }
    Ok(found)
}
