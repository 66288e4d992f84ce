//! Finds the files of an agent, and holds them against each other.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use runbook_core::diagnostic::{Diagnostic, Source, Spanned};
use runbook_core::files;
use runbook_core::spelling::near_miss;

use super::settings::{self, DOMAINS};
use crate::playbook::{self, Parsed};
use crate::{Agent, Error, Playbook, Problem, Registry, yaml};

/// Folders below this depth are not searched, which also ends a loop of symlinks.
const MAX_DEPTH: usize = 6;

/// The playbook files that have been read.
#[derive(Default)]
struct Found {
    valid: Vec<(PathBuf, Playbook)>,
    problems: Vec<Problem>,
    files_by_id: BTreeMap<String, String>,
    /// Whether some file's id could not be read, and so might be any.
    has_nameless: bool,
}

impl Agent {
    /// Reads an `agent.yaml`, or the one in a folder, and each playbook under it.
    ///
    /// [`Error::Invalid`] has the problems of all the files at once.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let file = if given.is_dir() { given.join("agent.yaml") } else { given.to_owned() };
        let source = Source::new(file.display().to_string(), files::read(&file)?);
        let (settings, mut own_problems) = yaml::read(&source, settings::read);
        let domains = settings
            .as_ref()
            .map_or_else(|| DOMAINS.map(String::from).into(), |own| own.domains.clone());
        let owned_ids = settings.as_ref().map_or(&[][..], |own| &own.owned_ids);

        let mut found = Found::default();
        for playbook in search(file.parent().unwrap_or(&file), 0)? {
            // Where the list itself is wrong, no playbook is blamed for missing from it.
            found.read(&playbook, &domains, own_problems.is_empty().then_some(owned_ids))?;
        }
        own_problems.extend(owned_ids.iter().filter_map(|id| found.miss(id)));
        let problems = [Problem::all(&source, own_problems), found.problems].concat();
        let settings = settings.filter(|_| problems.is_empty()).ok_or(Error::Invalid(problems))?;

        let path = std::path::absolute(&file)?;
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        let mut agent = Self {
            settings,
            source,
            owned: Vec::new(),
            path,
            home: Registry::home_of(&folder),
            folder,
        };
        agent.owned = found.valid.into_iter().map(|(file, own)| (file, agent.adopt(own))).collect();
        Ok(agent)
    }
}

impl Found {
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
                self.has_nameless = true;
                return Ok(());
            }
        };
        let Parsed { id, playbook } = playbook::parse(&source, domains);
        self.has_nameless |= id.is_none();
        let misplaced = id.and_then(|Spanned { value: id, span }| {
            let message = match self.files_by_id.insert(id.clone(), name) {
                Some(other) => format!("{other} has the id `{id}` too"),
                None if owned_ids?.iter().any(|own| own.value == id) => return None,
                None => format!("`{id}` is not among the agent's `owned_playbook_ids`"),
            };
            Some(Diagnostic::new(span, message))
        });
        self.problems.extend(Problem::all(&source, Vec::from_iter(misplaced)));
        match playbook {
            Ok(playbook) => self.valid.push((std::path::absolute(file)?, playbook)),
            Err(problems) => self.problems.extend(problems),
        }
        Ok(())
    }

    fn miss(&self, Spanned { value: id, span }: &Spanned<String>) -> Option<Diagnostic> {
        let help = near_miss(id, self.files_by_id.keys().map(String::as_str)).map_or_else(
            || format!("write it in playbooks/{id}/playbook.yaml"),
            |meant| format!("did you mean `{meant}`?"),
        );
        let is_missing = !self.has_nameless && !self.files_by_id.contains_key(id);
        is_missing.then(|| {
            Diagnostic::new(*span, format!("no playbook.yaml has the id `{id}`")).help(help)
        })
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
