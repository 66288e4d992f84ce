//! What the macros embed in a test binary, and the runbooks that it makes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runbook_format::{CONFIG_PATH, Error, Project, RunbookFile, RunbookId};

use crate::Result;
use crate::code::{Module, Wait};
use crate::process::variable;
use crate::run::Entry;

/// A file as it was when the tests were built.
pub struct File {
    /// From the project's root.
    pub path: &'static str,
    pub text: &'static str,
}

/// From `main!`.
pub struct Target {
    pub package: &'static str,
    /// The arguments with which cargo picks this target.
    pub selector: &'static [&'static str],
    pub manifest_folder: &'static str,
    /// How far above that folder the project's root is.
    pub levels_up: usize,
    /// The config and the roles. A project with only pipelines has neither.
    pub files: &'static [File],
}

/// From `#[runbook]`.
pub struct Registration {
    pub id: &'static str,
    pub file: File,
    pub module: fn() -> Module,
}

/// From `runbooks!`.
pub struct Glob {
    pub globs: &'static [&'static str],
    pub files: &'static [(&'static str, File)],
}

/// From `#[runbook_harness::test]`.
pub struct PlainTest {
    pub path: &'static str,
    pub function: fn(&Wait) -> Result,
}

inventory::collect!(Registration);
inventory::collect!(Glob);
inventory::collect!(PlainTest);

impl Target {
    pub(super) fn folder(&self) -> PathBuf {
        // From a nextest archive, the sources stand elsewhere than where they were built.
        let is_ours = variable("CARGO_PKG_NAME").is_some_and(|name| name == self.package);
        variable("CARGO_MANIFEST_DIR")
            .filter(|_| is_ours)
            .map_or(self.manifest_folder.into(), PathBuf::from)
    }

    pub(super) fn project(&self) -> Result<Project, Error> {
        let folder = self.folder();
        let root = folder.ancestors().nth(self.levels_up).unwrap_or(Path::new("/"));
        if self.files.is_empty() {
            return Project::without_runbooks(root);
        }
        Project::parse(root, |path| {
            let embedded = self.files.iter().find(|file| file.path == path);
            embedded.map(|file| file.text.to_owned()).ok_or_else(|| io::ErrorKind::NotFound.into())
        })
    }
}

/// The runbooks that are `wanted`: those tagged `critical` first, then by id.
pub(super) fn entries(
    project: &Project,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Arc<Entry>>, Error> {
    let mut embedded = BTreeMap::new();
    let globs: Vec<&Glob> = inventory::iter::<Glob>.into_iter().collect();
    embedded.extend(
        globs
            .iter()
            .flat_map(|glob| glob.files)
            .map(|(id, file)| (*id, (file, Module::default as fn() -> Module))),
    );
    embedded.extend(
        inventory::iter::<Registration>.into_iter().map(|own| (own.id, (&own.file, own.module))),
    );

    let chosen: Vec<_> = embedded.iter().filter(|(id, _)| wanted(id)).collect();
    let mut entries = in_parallel(&chosen, |(id, (file, module))| {
        let checked = project
            .check(&RunbookFile { id: RunbookId::new(id), path: file.path.into() }, file.text);
        Entry::new(project, checked, module())
    })?;
    // A build cannot watch a folder, so a file that is newer than it is read from there.
    if !globs.is_empty() && project.root.join(CONFIG_PATH).exists() {
        let fits = |file: &RunbookFile| globs.iter().any(|glob| file.id.is_taken_by(glob.globs));
        let is_new = |file: &&RunbookFile| {
            wanted(file.id.as_str()) && !embedded.contains_key(file.id.as_str()) && fits(file)
        };
        for file in project.files()?.iter().filter(is_new) {
            let checked = project.read(file);
            if checked.runbook.runs_unasked() {
                entries.push(Entry::new(project, checked, Module::default())?);
            }
        }
    }
    entries.sort_by_cached_key(Entry::rank);
    Ok(entries.into_iter().map(Arc::new).collect())
}

/// A debug build reads a runbook in about half a millisecond, and every start reads them all.
fn in_parallel<T: Sync>(
    all: &[T],
    read: impl Fn(&T) -> Result<Entry, Error> + Sync,
) -> Result<Vec<Entry>, Error> {
    const LEAST_SHARE: usize = 25;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let read_all = |share: &[T]| share.iter().map(&read).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let mut shares = all.chunks(all.len().div_ceil(threads).max(LEAST_SHARE));
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| read_all(share))).collect();
        let others = others.into_iter().flat_map(|thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        read_all(own).into_iter().chain(others).collect()
    })
}
