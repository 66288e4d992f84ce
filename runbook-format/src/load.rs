//! Finds the runbook files of a project, reads them and checks them.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::{fs, io};

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::files;

use crate::findings::Findings;
use crate::words::suggest;
use crate::{
    CONFIG_PATH, Checked, Error, Misplaced, Project, Runbook, RunbookFile, RunbookId, lint, read,
};

/// Below this depth no file is a runbook and no symlink is followed, which ends a loop of them.
const MAX_DEPTH: usize = 8;

/// The files in the runbooks' folder, but for those that a `_` or a `.` hides.
#[derive(Debug, Default)]
pub struct Listing {
    /// The runbooks, by id.
    pub files: Vec<RunbookFile>,
    /// The paths of the rest.
    others: Vec<String>,
}

impl Listing {
    /// The files that read as runbooks, and are not found as such.
    pub fn misplaced(&self, project: &Project) -> Vec<Misplaced> {
        self.others.iter().filter_map(|path| Misplaced::detect(project, path)).collect()
    }
}

/// What some ids, globs and paths ask for.
#[derive(Debug)]
pub struct Chosen {
    /// The runbooks, by id.
    pub files: Vec<RunbookFile>,
    /// Those that an id or a path names, and not only a glob or a capability.
    pub named: BTreeSet<RunbookId>,
    /// The files that would be among `files` if they had the right name and place.
    pub misplaced: Vec<Misplaced>,
}

impl Project {
    /// Every runbook file, by id.
    pub fn files(&self) -> Result<Vec<RunbookFile>, Error> {
        Ok(self.listing()?.files)
    }

    /// Searches the runbooks' folder.
    pub fn listing(&self) -> Result<Listing, Error> {
        let mut found = Listing::default();
        self.search(&self.config.runbooks_folder, 0, &mut found)?;
        found.files.sort();
        found.others.sort();
        match found.files.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some([a, b]) => Err(Error::new(format!(
                "{} and {} have the same id; rename one of them",
                a.path, b.path
            ))),
            _ => Ok(found),
        }
    }

    fn search(&self, folder: &str, depth: usize, found: &mut Listing) -> io::Result<()> {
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
                if depth < MAX_DEPTH || kind.is_dir() {
                    self.search(&path, depth + 1, found)?;
                }
            } else if let Some(file) = self.file_at(&path) {
                found.files.push(file);
            } else {
                found.others.push(path);
            }
        }
        Ok(())
    }

    /// The runbook that a file at `path`, from the root, would be.
    pub fn file_at(&self, path: &str) -> Option<RunbookFile> {
        let in_folder = path.strip_prefix(&self.config.runbooks_folder)?.strip_prefix('/')?;
        let (stem, extension) = in_folder.rsplit_once('.')?;
        let is_runbook = extension.eq_ignore_ascii_case("md")
            && (1..=MAX_DEPTH).contains(&stem.matches('/').count())
            && !in_folder.split('/').any(|name| name.starts_with(['_', '.']));
        is_runbook.then(|| RunbookFile {
            id: RunbookId::new(&stem.replace('/', ".")),
            path: path.to_owned(),
        })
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
        let listing = self.listing()?;
        let found = listing.files.iter().find(|file| file.id == *id);
        found.cloned().ok_or_else(|| self.unknown(id.as_str(), &listing))
    }

    /// The file that an id or a path names.
    pub fn one(&self, id_or_path: &str) -> Result<RunbookFile, Error> {
        let not_found = match self.file(&RunbookId::new(id_or_path)) {
            Ok(file) => return Ok(file),
            Err(error) => error,
        };
        let files = self.files()?;
        let index = self.path_finder(&files)(id_or_path).ok_or(not_found)?;
        Ok(files[index].clone())
    }

    /// The files that the ids, globs or paths name, or all of them when there are none.
    pub fn select(&self, globs: &[impl AsRef<str>]) -> Result<Vec<RunbookFile>, Error> {
        Ok(self.choose(globs)?.files)
    }

    /// As [`Project::select`], with what a run or a check must know besides.
    pub fn choose(&self, globs: &[impl AsRef<str>]) -> Result<Chosen, Error> {
        let listing = self.listing()?;
        let mut misplaced = listing.misplaced(self);
        let mut named = BTreeSet::new();
        if globs.is_empty() {
            return Ok(Chosen { files: listing.files, named, misplaced });
        }
        let (files, find_path) = (&listing.files, self.path_finder(&listing.files));
        let (mut taken, mut wildcards) = (BTreeSet::new(), Vec::new());
        for glob in globs.iter().map(AsRef::as_ref) {
            let mut found = matching(files, glob);
            if found.is_empty() {
                found.push(find_path(glob).ok_or_else(|| self.unknown(glob, &listing))?);
            }
            // A capability has no dot.
            if glob.contains('*') || !glob.contains('.') {
                wildcards.push(glob);
            } else {
                named.insert(files[found[0]].id.clone());
            }
            taken.extend(found);
        }
        misplaced.retain(|file| file.may_be_taken_by(&wildcards));
        let files = taken.into_iter().map(|index| files[index].clone()).collect();
        Ok(Chosen { files, named, misplaced })
    }

    /// Gives the index of the file that a path leads to, from the root or from the current folder.
    fn path_finder(&self, files: &[RunbookFile]) -> impl Fn(&str) -> Option<usize> {
        let by_path: HashMap<&str, usize> = files.iter().map(|file| &*file.path).zip(0..).collect();
        let by_real_path = LazyCell::new(move || {
            let mut indices = HashMap::new();
            for (index, file) in files.iter().enumerate() {
                if let Some(real_path) = real_path(self.root.join(&file.path)) {
                    indices.entry(real_path).or_insert(index);
                }
            }
            indices
        });
        move |path| {
            if let Some(index) = by_path.get(path) {
                return Some(*index);
            }
            let real_path = real_path(path.into())?;
            by_real_path.get(&real_path).copied()
        }
    }

    fn unknown(&self, glob: &str, listing: &Listing) -> Error {
        let missing = format!("there is no runbook `{glob}` in {}", self.config.runbooks_folder);
        for file in listing.misplaced(self) {
            if file.is_named_by(glob) {
                return Error::new(format!("{missing}\n\n{}", file.error()));
            }
        }
        let help = suggest(glob, listing.files.iter().map(|file| &file.id));
        Error::new(format!("{missing}; {help}"))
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
        self.check_with(file, text, |path| self.read_included(path))
    }

    /// A symlink must not lead out of the folder, since messages show the lines of such a file.
    fn read_included(&self, path: &str) -> io::Result<String> {
        let (file, folder) = (self.root.join(path), &self.config.runbooks_folder);
        let real = fs::canonicalize(&file)?;
        if !real.starts_with(fs::canonicalize(self.root.join(folder))?) || !real.is_file() {
            return Err(io::Error::other(format!("{path} is not a file in {folder}")));
        }
        files::read(&file)
    }

    /// Like [`Project::check`], with `read` giving each included file by its path from the root.
    pub fn check_with(
        &self,
        file: &RunbookFile,
        text: impl Into<String>,
        read: impl Fn(&str) -> io::Result<String>,
    ) -> Checked {
        let mut runbook = Runbook::empty(file, text.into());
        let found = Findings::default();
        match read::fill(self, &mut runbook, &read, &found) {
            Ok(()) => lint::check(self, &mut runbook, &found),
            Err(problem) => found.problems.push(problem),
        }
        let (problems, warnings) = (found.problems.into_sorted(), found.warnings.into_sorted());
        Checked { runbook, problems, warnings }
    }
}

/// The indices of the files whose id fits `glob`. They are sorted, so only those that start as it
/// does are tried.
fn matching(files: &[RunbookFile], glob: &str) -> Vec<usize> {
    let start = glob.split('*').next().unwrap_or_default();
    let first = files.partition_point(|file| file.id.as_str() < start);
    let mut indices = Vec::new();
    for (index, file) in files.iter().enumerate().skip(first) {
        if !file.id.as_str().starts_with(start) {
            break;
        }
        if file.id.matches(glob) {
            indices.push(index);
        }
    }
    indices
}

/// Keeps the file's own name, since two runbooks may be symlinks to one file.
fn real_path(path: PathBuf) -> Option<PathBuf> {
    Some(fs::canonicalize(&path).ok()?.join(path.file_name()?))
}
