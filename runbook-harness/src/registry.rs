//! What the macros embed in a test binary, and the runbooks that it makes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use runbook_format::{CONFIG_PATH, Error, Project, RunbookFile, RunbookId};
use runbook_runner::generated::Wait;
use runbook_runner::settings::variable;
use runbook_runner::{LoadedRunbook, Module, Result};

/// A file as it was when the tests were built.
pub struct File {
    /// From the project's root.
    pub path: &'static str,
    /// Its content.
    pub text: &'static str,
    /// The files that a runbook includes.
    pub included: &'static [File],
}

fn read_embedded(files: &[File], path: &str) -> io::Result<String> {
    let embedded = files.iter().find(|file| file.path == path);
    embedded.map(|file| file.text.to_owned()).ok_or_else(|| io::ErrorKind::NotFound.into())
}

/// From `main!`.
pub struct Target {
    /// The name of the package.
    pub package: &'static str,
    /// The arguments with which cargo picks this target.
    pub selector: &'static [&'static str],
    /// Where its `Cargo.toml` stood at the build.
    pub manifest_folder: &'static str,
    /// How far above that folder the project's root is.
    pub levels_up: usize,
    /// The config and the roles. A project with only pipelines has neither.
    pub files: &'static [File],
}

/// From `#[runbook]`.
pub struct Registration {
    /// The runbook's id.
    pub id: &'static str,
    /// The runbook's file.
    pub file: File,
    /// Builds its functions.
    pub module: fn() -> Module,
}

/// From `#[shared]`.
pub struct Shared {
    /// Builds its functions.
    pub module: fn() -> Module,
}

/// From `runbooks!`.
pub struct Glob {
    /// The arguments of the macro.
    pub globs: &'static [&'static str],
    /// The id and the file of each runbook that they took.
    pub files: &'static [(&'static str, File)],
}

/// From `#[runbook_harness::test]`.
pub struct PlainTest {
    /// Its module path, with the crate's name in front.
    pub path: &'static str,
    /// Calls it.
    pub function: fn(&Wait) -> Result,
}

inventory::collect!(Registration);
inventory::collect!(Shared);
inventory::collect!(Glob);
inventory::collect!(PlainTest);

impl Target {
    pub(crate) fn folder(&self) -> PathBuf {
        // From a nextest archive, the sources stand elsewhere than where they were built.
        let is_ours = variable("CARGO_PKG_NAME").is_some_and(|name| name == self.package);
        variable("CARGO_MANIFEST_DIR")
            .filter(|_| is_ours)
            .map_or(self.manifest_folder.into(), PathBuf::from)
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.folder().ancestors().nth(self.levels_up).unwrap_or(Path::new("/")).to_owned()
    }

    pub(crate) fn project(&self) -> Result<Project, Error> {
        let root = &self.root();
        if self.files.is_empty() {
            return Project::without_runbooks(root);
        }
        Project::parse(root, |path| read_embedded(self.files, path))
    }
}

/// A runbook's file, and what builds its functions.
type Embedded = (&'static File, fn() -> Module);

/// The runbooks that the binary was built with, by id.
pub(crate) static EMBEDDED: LazyLock<BTreeMap<&str, Embedded>> = LazyLock::new(|| {
    let mut embedded = BTreeMap::new();
    for (id, file) in inventory::iter::<Glob>.into_iter().flat_map(|glob| glob.files) {
        embedded.insert(*id, (file, Module::default as fn() -> Module));
    }
    for registration in inventory::iter::<Registration> {
        embedded.insert(registration.id, (&registration.file, registration.module));
    }
    embedded
});

/// The runbooks that are `wanted`, in the order that they run.
pub(crate) fn load(
    project: &Project,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Arc<LoadedRunbook>>, Error> {
    let globs: Vec<&Glob> = inventory::iter::<Glob>.into_iter().collect();
    let shared = inventory::iter::<Shared>.into_iter().next();
    let shared = shared.map(|shared| (shared.module)()).unwrap_or_default();

    let chosen: Vec<_> = EMBEDDED.iter().filter(|(id, _)| wanted(id)).collect();
    let mut runbooks = in_parallel(&chosen, |(id, (file, module))| {
        let on_disk = RunbookFile { id: RunbookId::new(id), path: file.path.into() };
        LoadedRunbook::new(
            project,
            project.check_with(&on_disk, file.text, |path| read_embedded(file.included, path)),
            module().with_shared(&shared),
        )
    })?;
    // A build cannot watch a folder, so a file that is newer than it is read from there.
    if !globs.is_empty() && project.root.join(CONFIG_PATH).exists() {
        let listing = project.listing()?;
        let mut errors = Vec::new();
        for file in listing.misplaced(project) {
            if globs.iter().any(|glob| file.may_be_taken_by(glob.globs)) {
                errors.push(file.error().to_string());
            }
        }
        if !errors.is_empty() {
            return Err(Error::new(errors.join("\n\n")));
        }
        for file in listing.files {
            let is_new = wanted(file.id.as_str()) && !EMBEDDED.contains_key(file.id.as_str());
            if !is_new || !globs.iter().any(|glob| file.id.is_taken_by(glob.globs)) {
                continue;
            }
            let checked = project.read(&file);
            if checked.runbook.runs_unasked() {
                let module = Module::default().with_shared(&shared);
                runbooks.push(LoadedRunbook::new(project, checked, module)?);
            }
        }
    }
    runbooks.sort_by_cached_key(LoadedRunbook::run_order);
    Ok(runbooks.into_iter().map(Arc::new).collect())
}

/// A debug build reads a runbook in about half a millisecond, and every start reads them all.
fn in_parallel<T: Sync>(
    all: &[T],
    read: impl Fn(&T) -> Result<LoadedRunbook, Error> + Sync,
) -> Result<Vec<LoadedRunbook>, Error> {
    const LEAST_SHARE: usize = 25;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let read_all = |share: &[T]| share.iter().map(&read).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        let mut shares = all.chunks(all.len().div_ceil(threads).max(LEAST_SHARE));
        let first_share = shares.next().unwrap_or_default();
        let helpers: Vec<_> = shares.map(|share| scope.spawn(|| read_all(share))).collect();
        let mut results = read_all(first_share);
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results.into_iter().collect()
    })
}
