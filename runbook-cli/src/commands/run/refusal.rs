//! A run that is refused must not leave the files of the run before it to be taken for its own.

use std::path::PathBuf;

use runbook_format::CONFIG_PATH;
use runbook_runner::Settings;
use runbook_runner::record::{mark_refused, remove_combined};

use crate::global::Global;

/// Marks the refusal of a run of `ids`. Where it is not clear what they name, it counts for all.
pub(super) fn refuse(global: &Global, ids: &[String], junit_file: Option<PathBuf>) {
    let mut settings = Settings::from_env_without_switches();
    if let Some(file) = junit_file {
        settings.junit_file = std::path::absolute(file).ok();
    }
    let is_project = |root: &PathBuf| root.join(CONFIG_PATH).exists();
    let Some(root) = global.root().ok().filter(is_project) else {
        let _ = remove_combined(".".as_ref(), &settings);
        return;
    };
    let files = global.project().and_then(|project| project.select(ids));
    let asked = files.ok().filter(|_| !ids.is_empty());
    let asked = asked.map(|files| files.into_iter().map(|file| file.id).collect());
    mark_refused(&root, &settings, asked);
}

/// Marks the refusal of a command line that could not be parsed.
pub(crate) fn refuse_arguments() {
    refuse(&Global { root: value_of("--root"), json: false }, &[], value_of("--junit"));
}

/// The parser stops at the first mistake, and the option may come after it.
fn value_of(option: &str) -> Option<PathBuf> {
    let mut words = std::env::args_os();
    while let Some(word) = words.next() {
        match word.to_str().and_then(|word| word.strip_prefix(option)) {
            Some("") => return words.next().map(PathBuf::from),
            Some(rest) if rest.starts_with('=') => return Some(rest[1..].into()),
            _ => {}
        }
    }
    None
}
