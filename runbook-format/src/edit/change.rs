//! What the edit commands share: the change that they give, and the runbooks that they work on.

use std::io;

use runbook_core::diagnostic::Span;
use runbook_core::files::Transaction;

use crate::record::{Edit, whole_last_run};
use crate::text::splice;
use crate::{Error, Project, Runbook};

/// What one command would do to a project. All paths are from its root.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// The files whose text changes.
    pub files: Vec<FileChange>,
    /// The folders to rename, from and to.
    pub moves: Vec<(String, String)>,
    /// What is left for a person to do.
    pub notes: Vec<String>,
}

/// A file's text, before and after.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// Its path from the project's root.
    pub path: String,
    /// The text as it is.
    pub before: String,
    /// The text as it will be.
    pub after: String,
}

impl Change {
    /// Adds a file, unless it stays as it is.
    pub fn edit(&mut self, path: &str, before: &str, after: String) {
        if before != after {
            self.files.push(FileChange { path: path.to_owned(), before: before.to_owned(), after });
        }
    }

    /// The edits may also be in the files that the runbook includes.
    pub fn edit_runbook(&mut self, runbook: &Runbook, mut edits: Vec<Edit>) {
        // A line for a group gives its edits once for each role.
        edits.sort();
        edits.dedup();
        let source = &runbook.source;
        for file in [source].into_iter().chain(source.included()) {
            let mut of_file = Vec::new();
            for (span, new) in &edits {
                let (found, span) = source.locate(*span);
                if found.path == file.path {
                    of_file.push((span, new.clone()));
                }
            }
            // Another runbook may include the same file, and has then made the same edits.
            if !of_file.is_empty() && self.files.iter().all(|done| done.path != file.path) {
                self.edit(&file.path, &file.text, splice(&file.text, of_file));
            }
        }
    }

    /// Writes all of it, or nothing. The caller holds [`Project::lock`] from before it read the files.
    pub fn write(&self, project: &Project) -> io::Result<()> {
        let mut transaction = Transaction::default();
        for file in &self.files {
            transaction.write(project.root.join(&file.path), &file.after);
        }
        for (from, to) in &self.moves {
            transaction.rename(project.root.join(from), project.root.join(to));
        }
        transaction.commit()
    }
}

/// The runbooks that are `concerned`, valid or not: a change of `roles.json` often leaves them
/// invalid until this edit. Fails if a file cannot be parsed and may mention `name`.
pub(super) fn editable(
    project: &Project,
    name: &str,
    concerned: impl Fn(&Runbook) -> bool,
) -> Result<Vec<Runbook>, Error> {
    let mut runbooks = Vec::new();
    for file in project.files()? {
        let checked = project.read(&file);
        let text = &checked.runbook.source.text;
        if !checked.runbook.was_read() && (text.is_empty() || text.contains(name)) {
            let problems = Error::in_file(&checked.runbook.source, &checked.problems);
            return Err(Error::new(format!(
                "{problems}\n\nnothing was written: fix this file first"
            )));
        }
        if checked.runbook.was_read() && concerned(&checked.runbook) {
            whole_last_run(&checked.runbook)?;
            runbooks.push(checked.runbook);
        }
    }
    Ok(runbooks)
}

/// The lines that `span` touches, with their line ends, and one empty line if it stands between two.
pub(super) fn whole_lines(text: &str, span: Span) -> Span {
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let start = span.lines_in(text).start;
    let end = line_end(span.end);
    let above_is_empty =
        text[..start].lines().next_back().is_some_and(|line| line.trim().is_empty());
    let between_gaps = above_is_empty && text[end..line_end(end)].trim().is_empty();
    Span::new(start, if between_gaps { line_end(end) } else { end })
}
