//! Files that read as runbooks, but whose name or place keeps them from being run.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use runbook_core::diagnostic::{Diagnostic, Span};

use crate::{Checked, Error, Project, Runbook, RunbookFile, RunbookId, StepId};

/// How much of a file is searched for a frontmatter or a step.
const BYTES_READ: u64 = 64 << 10;

/// A file that reads as a runbook, and is not found as one. To skip it would be a false pass.
#[derive(Debug, Clone)]
pub struct Misplaced {
    /// Its id is its path from the runbooks' folder, which no runbook has.
    file: RunbookFile,
    /// The id that it would have, if its place or its frontmatter says so.
    meant: Option<RunbookId>,
    first_line: String,
    problem: Diagnostic,
}

impl Misplaced {
    /// `path` is that of a file in the runbooks' folder that is no runbook.
    pub(crate) fn detect(project: &Project, path: &str) -> Option<Self> {
        let folder = &project.config.runbooks_folder;
        let in_folder = &path[folder.len() + 1..];
        let (parent, name) = in_folder.rsplit_once('/').unwrap_or(("", in_folder));
        let stem = name.split('.').next().unwrap_or_default();
        let on_disk = project.root.join(path);
        if stem.eq_ignore_ascii_case("readme") || is_backup(&on_disk, name) {
            return None;
        }
        let text = start_of(&on_disk)?;
        let written_id = frontmatter_value(&text, "id").map(RunbookId::new);
        let written_id = written_id.filter(RunbookId::is_well_formed);
        // A documentation site gives its pages an `id` too, so that alone says nothing.
        if frontmatter_value(&text, "capability").is_none() && !has_step(&text) {
            return None;
        }

        let id_by_path = RunbookId::new(&format!("{parent}.{stem}"));
        let meant = Some(id_by_path).filter(RunbookId::is_well_formed).or(written_id);
        let why = if parent.is_empty() {
            "is not in a capability's folder"
        } else if name.to_ascii_lowercase().ends_with(".md") {
            "is too many folders deep"
        } else {
            "its name does not end in `.md`"
        };
        let advice = match meant.as_ref().map(|id| project.file_for(id).path) {
            Some(usual) if project.root.join(&usual).exists() => format!("merge it into {usual}"),
            Some(usual) => format!("move it to {usual}"),
            None => format!("move it to {folder}/<capability>/<flow>.md"),
        };
        let first_line = text.lines().next().unwrap_or_default().to_owned();
        let message = format!("this looks like a runbook, but {why}, so it never runs");
        let problem = Diagnostic::new(Span::new(0, first_line.len()), message)
            .help(format!("{advice}, or start its name with `_` if it is not a runbook"));
        let file = RunbookFile { id: RunbookId::new(in_folder), path: path.to_owned() };
        Some(Self { file, meant, first_line, problem })
    }

    /// Whether the globs would take it once it is moved. With no id to go by, any might.
    pub fn may_be_taken_by(&self, globs: &[impl AsRef<str>]) -> bool {
        self.meant.as_ref().map_or(!globs.is_empty(), |id| id.is_taken_by(globs))
    }

    /// Whether an id, a glob or a path was meant for it.
    pub(crate) fn is_named_by(&self, glob: &str) -> bool {
        self.meant.as_ref().is_some_and(|id| id.matches(glob))
            || Path::new(glob).file_name() == Path::new(&self.file.path).file_name()
    }

    /// As an invalid runbook.
    pub fn checked(&self) -> Checked {
        Checked {
            runbook: Runbook::empty(&self.file, self.first_line.clone()),
            problems: vec![self.problem.clone()],
            warnings: Vec::new(),
        }
    }

    /// Names the file, and says what to do with it.
    pub fn error(&self) -> Error {
        let Checked { runbook, problems, .. } = self.checked();
        Error::in_file(&runbook.source, &problems)
    }
}

/// What an editor or a merge leaves behind.
fn is_backup(on_disk: &Path, name: &str) -> bool {
    let is_copy = name.ends_with(".bak") || name.ends_with(".orig") || name.ends_with(".rej");
    name.ends_with(['~', '#']) || is_copy && on_disk.with_extension("").is_file()
}

fn start_of(path: &Path) -> Option<String> {
    // To open a named pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(BYTES_READ).read_to_end(&mut bytes).ok()?;
    // All that we look for is ASCII. Without the rest, UTF-16 and a byte order mark read the same.
    bytes.retain(|byte| byte.is_ascii() && *byte != 0);
    String::from_utf8(bytes).ok()
}

/// Does not use the frontmatter's parser, since a runbook with a mistake in it is still one.
fn frontmatter_value<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    if lines.next() != Some("---") {
        return None;
    }
    for line in lines.take_while(|line| *line != "---") {
        if let Some((name, value)) = line.split_once(':')
            && name == key
        {
            return Some(value.trim().trim_matches(['"', '\'']));
        }
    }
    None
}

/// A step in a code block is an example, as in a guide to writing runbooks.
fn has_step(text: &str) -> bool {
    let mut open_fence = None;
    for line in text.lines().map(str::trim) {
        let fence = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
        if let Some(open) = open_fence {
            if line == fence && fence.starts_with(open) {
                open_fence = None;
            }
        } else if fence.len() >= 3 {
            open_fence = Some(fence);
        } else if line.strip_prefix("### ").and_then(StepId::strip).is_some() {
            return true;
        }
    }
    false
}
