//! The commands that rewrite runbooks. Without `--write` they show the diff.

use runbook_format::edit::{self, Change};
use runbook_format::record::{self, Mode, Report};
use runbook_format::{Case, Plan, Project, Role};
use serde_json::json;

use crate::changes;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, count};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Copy the results of a run report into a runbook's `last_run`
    LastRun {
        /// The runbook's id or path
        id: String,
        /// The report's file name in _runs
        #[arg(long, value_name = "NAME")]
        report: String,
        /// Keep the cells that the report does not have
        #[arg(long)]
        merge: bool,
        #[command(flatten)]
        write: WriteFlag,
    },
    /// Mark the recorded results of runbooks as outdated
    MarkOutdated {
        /// Ids, globs or paths
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        write: WriteFlag,
    },
    /// Rename a role in the recorded results of every runbook
    RenameRoleCells {
        /// The old name
        from: Role,
        /// The new name
        to: Role,
        #[command(flatten)]
        write: WriteFlag,
    },
    /// Rename a case in roles.json, the runbooks, their cells and their fixture folders
    RenameCase {
        /// The old name
        from: Case,
        /// The new name
        to: Case,
        #[command(flatten)]
        write: WriteFlag,
    },
    /// Delete a case from roles.json, the runbooks and their cells
    DeleteCase {
        /// The case
        case: Case,
        #[command(flatten)]
        write: WriteFlag,
    },
    /// Delete all cases of a context from its runbooks
    DeleteContext {
        /// The context
        context: String,
        #[command(flatten)]
        write: WriteFlag,
    },
}

#[derive(clap::Args)]
pub(crate) struct WriteFlag {
    /// Make the change. Without this, only its diff is shown
    #[arg(long)]
    write: bool,
}

pub(crate) fn run(global: &Global, command: Command) -> Result {
    match command {
        Command::LastRun { id, report, merge, write } => write.apply(global, |project| {
            last_run(project, &id, &report, if merge { Mode::Merge } else { Mode::Replace })
        }),
        Command::MarkOutdated { ids, write } => {
            write.apply(global, |project| edit::mark_outdated(project, &project.select(&ids)?))
        }
        Command::RenameRoleCells { from, to, write } => {
            write.apply(global, |project| edit::rename_role_cells(project, &from, &to))
        }
        Command::RenameCase { from, to, write } => {
            write.apply(global, |project| edit::rename_case(project, &from, &to))
        }
        Command::DeleteCase { case, write } => {
            write.apply(global, |project| edit::delete_case(project, &case))
        }
        Command::DeleteContext { context, write } => {
            write.apply(global, |project| edit::delete_context(project, &context))
        }
    }
}

fn last_run(project: &Project, id: &str, report: &str, mode: Mode) -> Result<Change> {
    let runbook = project.read(&project.one(id)?).valid()?;
    let name = report.rsplit(['/', '\\']).next().unwrap_or(report).trim_end_matches(".md");
    let report = Report::read(project, name, &runbook.id)?;
    let mut change = Change::default();
    change.edit(
        &runbook.source.path,
        &runbook.source.text,
        record::apply(project, &runbook, &Plan::new(project, &runbook), &report, mode)?,
    );
    Ok(change)
}

impl WriteFlag {
    fn apply(&self, global: &Global, change: impl FnOnce(&Project) -> Result<Change>) -> Result {
        let _lock = if self.write { Some(global.project()?.lock()?) } else { None };
        // Read again under the lock, since another command may just have changed `roles.json`.
        let project = global.project()?;
        let change = change(&project)?;
        if self.write {
            change.write(&project)?;
        }
        self.show(global, &change);
        Ok(Exit::Success)
    }

    fn show(&self, global: &Global, change: &Change) {
        if global.json {
            let files = changes::files_as_json(change);
            return output::json(
                &json!({ "written": self.write, "files": files, "moves": change.moves, "notes": change.notes }),
            );
        }
        for file in &change.files {
            if self.write {
                say!("wrote {}", file.path);
            } else {
                changes::print_diff(file);
            }
        }
        for (from, to) in &change.moves {
            say!("{} {from} to {to}", if self.write { "moved" } else { "move" });
        }
        for note in &change.notes {
            output::warning(note);
        }
        match change.files.len() + change.moves.len() {
            0 => say!("nothing to change"),
            number if !self.write => say!("{} to make; add --write", count(number, "change")),
            _ => {}
        }
    }
}
