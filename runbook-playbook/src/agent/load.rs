//! Finds the files of an agent, and holds them against each other.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use runbook_core::diagnostic::{Diagnostic, Source, Spanned};
use runbook_core::document::Problems;
use runbook_core::files;
use runbook_core::spelling::near_miss;

use super::settings::{self, DOMAINS};
use crate::playbook::{self, ParsedPlaybook};
use crate::verify::Runbook;
use crate::{Agent, Error, Playbook, Problem, Registry, yaml};

/// Folders below this depth are not searched, which also ends a loop of symlinks.
const MAX_DEPTH: usize = 6;

/// The playbook files that have been read.
#[derive(Default)]
struct PlaybookFiles {
    /// The agent's.
    folder: PathBuf,
    valid: Vec<(PathBuf, Playbook)>,
    problems: Vec<Problem>,
    files_by_id: BTreeMap<String, String>,
    /// Whether some file's id could not be read, and so might be any.
    has_unknown_id: bool,
}

impl Agent {
    /// Reads an `agent.yaml`, or the one in a folder, and each playbook under it.
    ///
    /// [`Error::Invalid`] has the problems of all the files at once.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let file = if given.is_dir() { given.join("agent.yaml") } else { given.to_owned() };
        let source = Source::new(file.display().to_string(), files::read(&file)?);
        let agent_problems = Problems::default();
        let settings = yaml::read(&source, &agent_problems, settings::read);
        let (domains, owned_ids) = match &settings {
            Some(settings) => (settings.domains.clone(), settings.owned_ids.as_slice()),
            None => (DOMAINS.map(String::from).into(), &[][..]),
        };

        // If the agent's file is wrong, its list may be too, so no playbook is held against that.
        let trusted_ids = if agent_problems.is_empty() { Some(owned_ids) } else { None };
        let path = std::path::absolute(&file)?;
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let mut found = PlaybookFiles { folder: folder.clone(), ..PlaybookFiles::default() };
        for playbook in search(file.parent().unwrap_or(&file), 0)? {
            found.read(&playbook, &domains, trusted_ids)?;
        }
        for id in owned_ids {
            found.check_exists(id, &agent_problems);
        }
        let problems = [Problem::all(&source, agent_problems), found.problems].concat();
        let settings = match settings {
            Some(settings) if problems.is_empty() => settings,
            _ => return Err(Error::Invalid(problems)),
        };

        let mut agent = Self {
            settings,
            source,
            owned: Vec::new(),
            path,
            home: Registry::home_of(&folder),
            folder,
        };
        agent.owned =
            found.valid.into_iter().map(|(file, playbook)| (file, agent.adopt(playbook))).collect();
        Ok(agent)
    }
}

impl PlaybookFiles {
    fn read(
        &mut self,
        file: &Path,
        domains: &[String],
        owned_ids: Option<&[Spanned<String>]>,
    ) -> io::Result<()> {
        let name = file.display().to_string();
        let source = match files::read(file) {
            Ok(text) => Source::new(&name, text),
            Err(error) => {
                self.problems.push(Problem::unreadable(&name, &error));
                self.has_unknown_id = true;
                return Ok(());
            }
        };
        let ParsedPlaybook { id, playbook } = playbook::parse(&source, domains);
        self.has_unknown_id |= id.is_none();
        if let Some(Spanned { value: id, span }) = id {
            let mut report = |message: String| {
                self.problems.push(Problem::new(&source, Diagnostic::new(span, message)))
            };
            if let Some(other) = self.files_by_id.insert(id.clone(), name) {
                report(format!("{other} has the id `{id}` too"));
            } else if owned_ids.is_some_and(|ids| ids.iter().all(|owned| owned.value != id)) {
                report(format!("`{id}` is not among the agent's `owned_playbook_ids`"));
            }
        }
        match playbook {
            Ok(playbook) => {
                for step in playbook.steps.iter().filter(|step| step.verify.is_some()) {
                    if let Err(why) = Runbook::of(step, &self.folder) {
                        self.problems
                            .push(Problem::new(&source, Diagnostic::new(step.verify_span, why)));
                    }
                }
                self.valid.push((std::path::absolute(file)?, playbook));
            }
            Err(problems) => self.problems.extend(problems),
        }
        Ok(())
    }

    fn check_exists(&self, Spanned { value: id, span }: &Spanned<String>, problems: &Problems) {
        if self.has_unknown_id || self.files_by_id.contains_key(id) {
            return;
        }
        let help = match near_miss(id, self.files_by_id.keys().map(String::as_str)) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("write it in playbooks/{id}/playbook.yaml"),
        };
        problems
            .push(Diagnostic::new(*span, format!("no playbook.yaml has the id `{id}`")).help(help));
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
