//! Finds the runbook files of a project, reads them and checks them.

use std::{fs, io};

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::files;

use crate::findings::Findings;
use crate::words::suggest;
use crate::{CONFIG_PATH, Checked, Error, Project, Runbook, RunbookFile, RunbookId, lint, read};

/// Folders below this depth are not searched, which also ends a loop of symlinks.
const MAX_DEPTH: usize = 8;

impl Project {
    /// Every runbook file, by id.
    pub fn files(&self) -> Result<Vec<RunbookFile>, Error> {
        let mut found = Vec::new();
        self.search(&self.config.runbooks_folder, 0, &mut found)?;
        found.sort();
        match found.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some([a, b]) => Err(Error::new(format!("{} and {} have the same id", a.path, b.path))),
            _ => Ok(found),
        }
    }

    fn search(&self, folder: &str, depth: usize, found: &mut Vec<RunbookFile>) -> io::Result<()> {
        let on_disk = self.root.join(folder);
        for entry in fs::read_dir(&on_disk).map_err(files::at(&on_disk))? {
            let entry = entry?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(['_', '.']) {
                continue;
            }
            let path = format!("{folder}/{name}");
            let kind = entry.file_type()?;
            if kind.is_dir() || kind.is_symlink() && entry.path().is_dir() {
                if depth < MAX_DEPTH {
                    self.search(&path, depth + 1, found)?;
                }
            } else if depth > 0 && name.to_ascii_lowercase().ends_with(".md") {
                let stem = &path[self.config.runbooks_folder.len() + 1..path.len() - ".md".len()];
                found.push(RunbookFile { id: RunbookId::new(&stem.replace('/', ".")), path });
            }
        }
        Ok(())
    }

    /// Where the runbook `id` stands, whether or not it exists.
    pub fn file_for(&self, id: &RunbookId) -> RunbookFile {
        let path = format!("{}/{}.md", self.config.runbooks_folder, id.as_str().replace('.', "/"));
        RunbookFile { id: id.clone(), path }
    }

    /// The file of the runbook `id`.
    pub fn file(&self, id: &RunbookId) -> Result<RunbookFile, Error> {
        let usual = self.file_for(id);
        if id.is_well_formed() && self.root.join(&usual.path).is_file() {
            return Ok(usual);
        }
        let files = self.files()?;
        files.iter().find(|file| file.id == *id).cloned().ok_or_else(|| self.unknown(id, &files))
    }

    /// The file that an id or a path names.
    pub fn one(&self, id_or_path: &str) -> Result<RunbookFile, Error> {
        let not_found = match self.file(&RunbookId::new(id_or_path)) {
            Ok(file) => return Ok(file),
            Err(error) => error,
        };
        self.files()?.into_iter().find(|file| self.is_at(file, id_or_path)).ok_or(not_found)
    }

    /// The files that the ids or globs name, or all of them when there are none.
    pub fn select(&self, globs: &[impl AsRef<str>]) -> Result<Vec<RunbookFile>, Error> {
        let mut files = self.files()?;
        let fits = |file: &RunbookFile, glob: &str| file.id.matches(glob) || self.is_at(file, glob);
        for glob in globs {
            if !files.iter().any(|file| fits(file, glob.as_ref())) {
                return Err(self.unknown(&RunbookId::new(glob.as_ref()), &files));
            }
        }
        files.retain(|file| globs.is_empty() || globs.iter().any(|glob| fits(file, glob.as_ref())));
        Ok(files)
    }

    /// Whether `path`, from the root or from the current folder, leads to `file`.
    fn is_at(&self, file: &RunbookFile, path: &str) -> bool {
        let same_name = file.path.rsplit('/').next() == path.rsplit(['/', '\\']).next();
        let is_it = |path| fs::canonicalize(self.root.join(&file.path)).ok() == Some(path);
        file.path == path || same_name && fs::canonicalize(path).is_ok_and(is_it)
    }

    fn unknown(&self, id: &RunbookId, files: &[RunbookFile]) -> Error {
        let help = suggest(id, files.iter().map(|file| &file.id));
        Error::new(format!("there is no runbook `{id}` in {}; {help}", self.config.runbooks_folder))
    }

    /// Refuses settings for a runbook that does not exist: a typo would drop them in silence.
    pub fn check_settings(&self) -> Result<(), Error> {
        for id in self.config.harness.runbooks.keys() {
            self.file(id)
                .map_err(|error| Error::new(format!("{CONFIG_PATH}: harness.runbooks: {error}")))?;
        }
        Ok(())
    }

    /// Reads and checks a runbook. A file that cannot be read has that as its problem.
    pub fn read(&self, file: &RunbookFile) -> Checked {
        match files::read(&self.root.join(&file.path)) {
            Ok(text) => self.check(file, text),
            Err(error) => Checked {
                runbook: Runbook::empty(file, String::new()),
                problems: vec![Diagnostic::new(Span::default(), error.to_string())],
                warnings: Vec::new(),
            },
        }
    }

    /// Checks `text` as the content of `file`.
    pub fn check(&self, file: &RunbookFile, text: impl Into<String>) -> Checked {
        let mut runbook = Runbook::empty(file, text.into());
        let found = Findings::default();
        match read::fill(self, &mut runbook, &found) {
            Ok(()) => lint::check(self, &mut runbook, &found),
            Err(problem) => found.problems.push(problem),
        }
        let (problems, warnings) = (found.problems.into_sorted(), found.warnings.into_sorted());
        Checked { runbook, problems, warnings }
    }
}
