//! `.runbooks/runs/<run>.jsonl`: the results of one run, to which each of its processes adds.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use runbook_core::files;
use runbook_format::{Error, Project};

use crate::Settings;
use crate::results::{RunbookResult, VERSION};
use crate::unique::{slug, unique_text};

const KEPT_RUNS: usize = 20;

/// The file of the run that this process belongs to.
pub struct Store {
    path: PathBuf,
    pub(super) invocation: String,
}

impl Store {
    pub(super) fn open(project: &Project, settings: &Settings) -> io::Result<Self> {
        let folder = project.scratch()?.join("runs");
        fs::create_dir_all(&folder).map_err(files::at(&folder))?;
        let of_nextest = settings.nextest.as_ref().map(|nextest| nextest.run_id.clone());
        let invocation = of_nextest.or_else(cargo_invocation).unwrap_or_else(unique_text);
        let run = slug(settings.run_id.as_ref().unwrap_or(&invocation));
        let path = folder.join(format!("{run}.jsonl"));
        if !path.exists() {
            for old in Self::runs(project).iter().skip(KEPT_RUNS - 1) {
                let _ = fs::remove_file(old);
            }
        }
        Ok(Self { path, invocation })
    }

    /// The files of the runs that are kept, newest first.
    pub fn runs(project: &Project) -> Vec<PathBuf> {
        let entries =
            fs::read_dir(project.root.join(".runbooks/runs")).into_iter().flatten().flatten();
        let mut runs: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        runs.sort_by(|a, b| b.cmp(a));
        runs.into_iter()
            .map(|(_, path)| path)
            .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
            .collect()
    }

    /// What the run's earlier processes reported of the runbooks that are `wanted`.
    pub(super) fn earlier(
        &self,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<RunbookResult>, Error> {
        if self.path.exists() { Self::read(&self.path, wanted) } else { Ok(Vec::new()) }
    }

    /// The results in a file, oldest first, of the runbooks that are `wanted`.
    pub fn read(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<RunbookResult>, Error> {
        let bytes = fs::read(path).map_err(files::at(path))?;
        let text = String::from_utf8_lossy(&bytes);
        let start = format!("{{\"version\":{VERSION},\"id\":\"");
        let mut results = Vec::new();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            // Under nextest every test reads this file, and most lines are of other runbooks.
            if line
                .strip_prefix(&start)
                .and_then(|rest| rest.split_once('"'))
                .is_some_and(|(id, _)| !wanted(id))
            {
                continue;
            }
            let refuse =
                |why: String| Error::new(format!("{}:{}: {why}", path.display(), index + 1));
            match serde_json::from_str::<RunbookResult>(line) {
                Ok(result) if result.version > VERSION => {
                    return Err(refuse("a newer version of Runbook wrote this".into()));
                }
                Ok(result) if wanted(result.id.as_str()) => results.push(result),
                Ok(_) => {}
                // A process was killed as it wrote. Its cells stay pending.
                Err(error) if error.is_eof() => {}
                Err(error) => return Err(refuse(format!("these are not results: {error}"))),
            }
        }
        Ok(results)
    }

    pub(super) fn append(&self, results: &[RunbookResult]) -> io::Result<()> {
        let append = || {
            let mut file =
                io::BufWriter::new(File::options().create(true).append(true).open(&self.path)?);
            for result in results {
                // The line break comes first, so that a line which was cut short spoils no other.
                file.write_all(b"\n")?;
                serde_json::to_writer(&mut file, result)?;
            }
            file.flush()
        };
        append().map_err(files::at(&self.path))
    }
}

/// Cargo gives its test binaries no id in common. Its process and the moment that it started are
/// one, where `/proc` tells them.
#[cfg(target_os = "linux")]
fn cargo_invocation() -> Option<String> {
    let parent = std::os::unix::process::parent_id();
    let stat = fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = stat.split_once(" (cargo) ")?.1.split(' ').nth(19)?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("cargo-{}-{parent}-{started}", boot.get(..8)?))
}

#[cfg(not(target_os = "linux"))]
fn cargo_invocation() -> Option<String> {
    None
}
