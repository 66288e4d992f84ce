//! `.runbooks/runs/<run>.jsonl`: the results of one run, to which each of its processes adds.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use runbook_core::files::{self, Lock};
use runbook_format::{Error, Project, RunbookId};
use serde::Serialize;

use super::cargo::cargo_invocation;
use super::marks::{End, Start, Suite};
use super::run_folder::newest_first;
use crate::Settings;
use crate::results::{RunbookResult, VERSION};
use crate::unique::{UNIQUE_LENGTH, slug, unique_text};

const KEPT_RUNS: usize = 20;
const FOLDER: &str = ".runbooks/runs";

/// The file of the run that this process belongs to.
pub struct Store {
    pub(super) root: PathBuf,
    pub(super) path: PathBuf,
    pub(super) invocation: String,
    /// Whether other processes can belong to the same run.
    pub(super) may_be_shared: bool,
}

/// What a run's file holds.
#[derive(Default)]
pub struct StoredRun {
    /// Oldest first.
    pub results: Vec<RunbookResult>,
    /// The processes that have not ended, oldest first.
    pub(super) unfinished: Vec<Start>,
    /// Under nextest: the runbooks of its test binaries, whether or not any of their tests started.
    pub suite: BTreeSet<RunbookId>,
    last_start: Option<String>,
}

impl StoredRun {
    /// Why the results are not all that the run should have given, if they are not.
    pub fn why_unfinished(&self) -> Option<String> {
        self.unfinished.first().map(Start::describe)
    }

    /// Each time at which the run is known to have been going, in RFC 3339.
    pub fn times(&self) -> impl Iterator<Item = &String> {
        self.results.iter().map(|result| &result.time).chain(&self.last_start)
    }
}

impl Store {
    pub(super) fn new(root: &Path, settings: &Settings) -> Self {
        let of_nextest = settings.nextest.as_ref().map(|nextest| nextest.run_id.clone());
        let common = of_nextest.or_else(cargo_invocation);
        let may_be_shared = common.is_some() || settings.run_id.is_some();
        let invocation = common.unwrap_or_else(unique_text);
        let run = slug(settings.run_id.as_ref().unwrap_or(&invocation));
        let path = root.join(FOLDER).join(format!("{run}.jsonl"));
        Self { root: root.to_owned(), path, invocation, may_be_shared }
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Held while a process changes the results or the JUnit files.
    pub(super) fn lock(&self) -> io::Result<Lock> {
        Lock::exclusive(&Project::scratch_in(&self.root)?.join("results.lock"))
    }

    /// The files of the runs that are kept, newest first.
    pub fn runs(root: &Path) -> Vec<PathBuf> {
        let mut runs = newest_first(&root.join(FOLDER));
        runs.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
        runs
    }

    /// What the run's processes have reported so far of the runbooks that are `wanted`.
    pub(super) fn earlier(&self, wanted: impl Fn(&str) -> bool) -> Result<StoredRun, Error> {
        if self.exists() { Self::read(&self.path, wanted) } else { Ok(StoredRun::default()) }
    }

    /// Reads a file, less the results of the runbooks that are not `wanted`.
    pub fn read(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<StoredRun, Error> {
        let bytes = fs::read(path).map_err(files::at(path))?;
        // The strict check is much the quicker. Only a line that was cut short can fail it.
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let opening = format!("{{\"version\":{VERSION},\"");
        let mut run = StoredRun::default();
        // The name and the line of each process that has no end so far.
        let (mut open, mut last_start): (Vec<(&str, &str)>, _) = (Vec::new(), None);
        for (index, line) in text.split('\n').enumerate() {
            // Under nextest every test reads this file, so most lines must be passed over unparsed.
            match Line::of(line, &opening) {
                Some(Line::Start(name)) => {
                    open.push((name, line));
                    last_start = Some(line);
                    continue;
                }
                Some(Line::End(name)) => {
                    open.retain(|(started, _)| *started != name);
                    continue;
                }
                Some(Line::Suite) => {
                    // A line that was cut short is of a process that has no end.
                    let suite = serde_json::from_str::<Suite>(line);
                    run.suite.extend(suite.into_iter().flat_map(|suite| suite.binary));
                    continue;
                }
                Some(Line::Results(id)) if !wanted(id) => continue,
                _ => {}
            }
            let refuse =
                |why: String| Error::new(format!("{}:{}: {why}", path.display(), index + 1));
            match serde_json::from_str::<RunbookResult>(line) {
                Ok(result) if result.version <= VERSION => {
                    if wanted(result.id.as_str()) {
                        run.results.push(result);
                    }
                }
                // An empty line, or one that was cut short. Its process then has no end.
                Err(error) if error.is_eof() => {}
                Err(error) if !is_newer(line) => {
                    return Err(refuse(format!("this is not a file of results: {error}")));
                }
                _ => {
                    return Err(refuse(
                        "a newer version of Runbook wrote this; upgrade to read it".into(),
                    ));
                }
            }
        }
        for (name, line) in open {
            let cut_short = |_| Start { started: name.to_owned(), ..Start::default() };
            run.unfinished.push(serde_json::from_str(line).unwrap_or_else(cut_short));
        }
        let last_start = last_start.and_then(|line| serde_json::from_str::<Start>(line).ok());
        run.last_start = last_start.map(|start| start.time);
        Ok(run)
    }

    /// The files that must go to make room for this run's, oldest first.
    pub(super) fn expired_runs(&self) -> Vec<PathBuf> {
        if self.exists() {
            return Vec::new();
        }
        Self::runs(&self.root).into_iter().skip(KEPT_RUNS - 1).rev().collect()
    }

    pub(super) fn append_start(&self, start: &Start) -> io::Result<()> {
        self.append(|file| write_line(file, start))
    }

    pub(super) fn append_suite(&self, ids: &[RunbookId]) -> io::Result<()> {
        self.append(|file| write_line(file, &Suite { version: VERSION, binary: ids.to_vec() }))
    }

    /// Adds the results of a process, and then the end of each process that they stand for.
    pub(super) fn append_end(&self, results: &[RunbookResult], ended: &[&Start]) -> io::Result<()> {
        self.append(|file| {
            for result in results {
                write_line(file, result)?;
            }
            for start in ended {
                write_line(file, &End { version: VERSION, ended: &start.started })?;
            }
            Ok(())
        })
    }

    fn append(&self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
        let append = || {
            if !self.exists() {
                fs::create_dir_all(self.root.join(FOLDER))?;
            }
            let file = File::options().create(true).append(true).open(&self.path)?;
            let mut file = BufWriter::new(file);
            write(&mut file)?;
            file.flush()?;
            // The system's own stamp is too coarse to tell which of two quick runs is the newer.
            let _ = file.get_ref().set_modified(SystemTime::now());
            Ok(())
        };
        append().map_err(files::at(&self.path))
    }
}

/// The line break comes first, so that a line which was cut short spoils no other.
fn write_line(file: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    file.write_all(b"\n")?;
    Ok(serde_json::to_writer(file, value)?)
}

/// What the first members of a line tell, as this version writes them.
enum Line<'l> {
    /// With the name of the process.
    Start(&'l str),
    /// The same.
    End(&'l str),
    /// With the id of the runbook.
    Results(&'l str),
    Suite,
}

impl<'l> Line<'l> {
    /// `opening` reaches to the key after `version`.
    fn of(line: &'l str, opening: &str) -> Option<Self> {
        let rest = line.strip_prefix(opening)?;
        let name_after = |key: &str| rest.get(key.len()..key.len() + UNIQUE_LENGTH);
        match rest.as_bytes() {
            [b's', ..] => Some(Self::Start(name_after("started\":\"")?)),
            [b'b', ..] => Some(Self::Suite),
            [b'e', ..] => Some(Self::End(name_after("ended\":\"")?)),
            _ => Some(Self::Results(rest.strip_prefix("id\":\"")?.split_once('"')?.0)),
        }
    }
}

fn is_newer(line: &str) -> bool {
    let value = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
    value["version"].as_u64().is_some_and(|version| version > VERSION.into())
}
