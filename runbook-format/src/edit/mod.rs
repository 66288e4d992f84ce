//! Commands that rewrite runbooks. Each gives a [`Change`], which writes nothing until told to.

mod cases;
mod cells;
mod registry;

use std::io;

pub use cases::{delete_case, delete_context, rename_case};
pub use cells::{mark_outdated, rename_role_cells};
use runbook_core::diagnostic::Span;
use runbook_core::files::Transaction;

use crate::record::whole_last_run;
use crate::{Error, Project, Runbook};

/// What one command would do to a project. All paths are from its root.
#[derive(Debug, Clone, Default)]
pub struct Change {
    pub files: Vec<FileChange>,
    pub moves: Vec<(String, String)>,
    /// What is left for a person to do.
    pub notes: Vec<String>,
}

/// A file's text, before and after.
#[derive(Debug, Clone)]
pub struct FileChange {
    pub path: String,
    pub before: String,
    pub after: String,
}

impl Change {
    /// Adds a file, unless it stays as it is.
    pub fn edit(&mut self, path: &str, before: &str, after: String) {
        if before != after {
            self.files.push(FileChange { path: path.to_owned(), before: before.to_owned(), after });
        }
    }

    /// Makes all of it, or none. The caller holds [`Project::lock`] from before it read the files.
    pub fn write(&self, project: &Project) -> io::Result<()> {
        let mut transaction = Transaction::default();
        self.files
            .iter()
            .for_each(|file| transaction.write(project.root.join(&file.path), &file.after));
        self.moves.iter().for_each(|(from, to)| {
            transaction.rename(project.root.join(from), project.root.join(to))
        });
        transaction.commit()
    }
}

/// The runbooks that are `concerned` with `name`. They need not be valid, as after a change of
/// `roles.json` they are not. But one that may hold `name` where it cannot be read stops the command.
fn editable(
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
fn whole_lines(text: &str, span: Span) -> Span {
    let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let start = span.lines_in(text).start;
    let end = line_end(span.end);
    let above_is_empty =
        text[..start].lines().next_back().is_some_and(|line| line.trim().is_empty());
    let between_gaps = above_is_empty && text[end..line_end(end)].trim().is_empty();
    Span::new(start, if between_gaps { line_end(end) } else { end })
}
