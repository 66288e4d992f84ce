//! A revision of the repository that a project is in: its files, and what has changed since.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use runbook_core::diagnostic::printable;
use runbook_core::files::MAX_TEXT_BYTES;
use runbook_format::{Checked, Error, Project, RunbookFile, normalize_path};

use crate::exit::Result;
use crate::workspace::shown_path;

/// How many symlinks to folders may stand inside each other.
const MAX_LINKS: usize = 2;

pub(crate) struct Revision {
    /// The whole hash. Only this is handed to git, once the user's text has been resolved.
    pub(crate) commit: String,
    /// The repository's top folder.
    pub(crate) top: PathBuf,
    /// The project's root, from there.
    prefix: String,
    objects: RefCell<Objects>,
}

impl Revision {
    /// `rev` is any name of a commit. As in `git diff`, `main...` is where `HEAD` left `main`.
    pub(crate) fn find(root: &Path, rev: &str) -> Result<Self> {
        let top = git(root, &["rev-parse", "--show-toplevel"])?;
        let top = Path::new(top.trim_end_matches(['\n', '\r'])).canonicalize()?;
        let commit = match rev.strip_suffix("...").or(rev.strip_suffix("...HEAD")) {
            Some(base) => {
                let found = git(&top, &["merge-base", &resolve(&top, base)?, "HEAD"]);
                let help = "in a shallow clone, fetch more of the history";
                let none = format!("`{base}` and HEAD have no commit in common\nhelp: {help}");
                found.map_err(|_| Error::new(none))?.trim().to_owned()
            }
            None => resolve(&top, rev)?,
        };
        let prefix = shown_path(&root.canonicalize()?, &top);
        Ok(Self { commit, objects: RefCell::new(Objects::start(&top)?), top, prefix })
    }

    /// A path from the project's root, as one from the repository's top.
    pub(crate) fn path_in_repository(&self, path: &str) -> String {
        normalize_path(&format!("{}/{path}", self.prefix))
    }

    /// A path from the repository's top, as one from the project's root.
    pub(crate) fn path_in_project(&self, path: &str) -> String {
        let (mut ups, mut folder) = (String::new(), Path::new(&self.prefix));
        while !Path::new(path).starts_with(folder) {
            ups += "../";
            folder = folder.parent().unwrap_or(Path::new(""));
        }
        ups + &shown_path(Path::new(path), folder)
    }

    /// The files that differ in the working tree, and the untracked ones, from the repository's top.
    pub(crate) fn changed_files(&self) -> Result<BTreeSet<String>> {
        let mut changed = self.differing(&self.commit)?;
        let untracked = git(&self.top, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        // A repository inside this one is listed as a folder.
        changed.extend(untracked.split_terminator('\0').map(normalize_path));
        Ok(changed)
    }

    /// The files of `git diff base...head`, from the repository's top.
    pub(crate) fn files_of_diff(&self, base: &str, head: &str) -> Result<BTreeSet<String>> {
        self.differing(&format!("{}...{}", resolve(&self.top, base)?, resolve(&self.top, head)?))
    }

    fn differing(&self, hashes: &str) -> Result<BTreeSet<String>> {
        let names = git(&self.top, &["diff", "-z", "--name-only", "--no-renames", hashes, "--"])?;
        Ok(names.split_terminator('\0').map(String::from).collect())
    }

    /// The text that a file had, by its path from the project's root.
    pub(crate) fn read(&self, path: &str) -> io::Result<String> {
        let invalid = |why| io::Error::new(io::ErrorKind::InvalidData, format!("{path}: {why}"));
        match self.object(path)? {
            Object::File(bytes) => String::from_utf8(bytes).map_err(|_| invalid("not UTF-8")),
            Object::TooLarge => Err(invalid("too large")),
            Object::Folder(_) | Object::Missing => {
                Err(io::Error::new(io::ErrorKind::NotFound, format!("there is no {path}")))
            }
        }
    }

    /// The runbook as it was, with what it included then.
    pub(crate) fn check(&self, project: &Project, file: &RunbookFile) -> io::Result<Checked> {
        Ok(project.check_with(file, self.read(&file.path)?, |path| self.read(path)))
    }

    /// The runbooks that it had in the folder that `project` names.
    pub(crate) fn runbook_files(&self, project: &Project) -> Result<BTreeSet<RunbookFile>> {
        let paths = self.files_in(&project.config.runbooks_folder, 0)?;
        Ok(paths.iter().filter_map(|path| project.file_at(path)).collect())
    }

    fn files_in(&self, folder: &str, links: usize) -> Result<Vec<String>> {
        let Object::Folder(hash) = self.object(folder)? else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        for entry in git(&self.top, &["ls-tree", "-r", "-z", &hash])?.split_terminator('\0') {
            let Some((mode, name)) = entry.split_once('\t') else { continue };
            let path = format!("{folder}/{name}");
            if mode.starts_with("120000") && links < MAX_LINKS {
                paths.extend(self.files_in(&path, links + 1)?);
            }
            paths.push(path);
        }
        Ok(paths)
    }

    fn object(&self, path: &str) -> io::Result<Object> {
        let path = self.path_in_repository(path);
        // Git reads one name on each line, and stops at a path that leaves the repository.
        if path.contains(['\n', '\r']) || path.starts_with("../") || path == ".." {
            return Ok(Object::Missing);
        }
        self.objects.borrow_mut().get(&format!("{}:{path}", self.commit))
    }
}

/// The hash of the commit that a user's text names.
fn resolve(top: &Path, rev: &str) -> Result<String> {
    let hash_of = |name: &str| {
        let found =
            git(top, &["rev-parse", "--verify", "--quiet", "--end-of-options", name]).ok()?;
        let hash = found.trim().to_owned();
        (!hash.is_empty() && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
    };
    // No revision starts with a dash, so git need not be trusted with one that does.
    let object = if rev.starts_with('-') { None } else { hash_of(rev) };
    object.and_then(|object| hash_of(&format!("{object}^{{commit}}"))).ok_or_else(|| {
        Error::new(format!(
            "git knows no commit `{}`\n\
            help: name a branch, a tag or a commit, as in `main`, `HEAD~1` or `origin/main...`; a shallow clone may have to fetch it",
            printable(rev)
        ))
    })
}

fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = command(folder).args(arguments).output();
    let output = output.map_err(|error| Error::new(format!("cannot start git: {error}")))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        let said = said.trim().trim_start_matches("fatal: ");
        return Err(Error::new(format!("git cannot read {}: {said}", folder.display())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

enum Object {
    File(Vec<u8>),
    TooLarge,
    /// With its hash.
    Folder(String),
    Missing,
}

/// One `git cat-file` for all files, since to start one for each is slow.
struct Objects {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Objects {
    fn start(top: &Path) -> io::Result<Self> {
        let mut command = command(top);
        command.args(["cat-file", "--batch", "--follow-symlinks"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { process, replies })
    }

    fn get(&mut self, name: &str) -> io::Result<Object> {
        let requests = self.process.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{name}\n").as_bytes())?;
        let mut head = String::new();
        if self.replies.read_line(&mut head)? == 0 {
            return Err(io::Error::other(format!("git stopped while it read {name}")));
        }
        // `<hash> blob 12`, `dangling 12` for a symlink, or `<name> missing` with nothing after it.
        let words: Vec<_> = head.split_whitespace().collect();
        let Some(size) = words.last().and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(Object::Missing);
        };
        let (mut content, mut bytes) = (self.replies.by_ref().take(size + 1), Vec::new());
        content.by_ref().take(size.min(MAX_TEXT_BYTES)).read_to_end(&mut bytes)?;
        io::copy(&mut content, &mut io::sink())?;
        Ok(match words[..] {
            [_, "blob", _] if size > MAX_TEXT_BYTES => Object::TooLarge,
            [_, "blob", _] => Object::File(bytes),
            [hash, "tree", _] => Object::Folder(hash.to_owned()),
            _ => Object::Missing,
        })
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // `wait` first closes its input, which ends it.
        let _ = self.process.wait();
    }
}
