//! Recording: the run report, `last_run` and `status`. Only this changes tracked files.

use std::process::Command;

use chrono::{DateTime, Local};
use runbook_core::files::Transaction;
use runbook_format::record::{self, Mode, Report, Row};
use runbook_format::{Error, Plan, Project};

use super::RunbookResult;

/// Records all the results, or none. Gives a line about each.
pub fn record(project: &Project, results: &[RunbookResult]) -> Result<Vec<String>, Error> {
    let (commit, branch) = (
        git(project, &["rev-parse", "--short", "HEAD"]),
        git(project, &["branch", "--show-current"]),
    );
    let _lock = project.lock()?;
    let mut transaction = Transaction::default();
    let mut lines = Vec::new();
    for result in results {
        let refuse = |why: &str| Error::new(format!("nothing was recorded: {} {why}", result.id));
        // The file as it is now, since another process may have recorded into it.
        let file = project.file(&result.id)?;
        let runbook = project
            .read(&file)
            .valid()
            .map_err(|problems| refuse(&format!("is invalid\n\n{problems}")))?;
        if runbook.digest() != result.digest {
            return Err(refuse("has changed since it ran; run it again"));
        }
        if result.interrupted {
            return Err(refuse("was interrupted; run it again"));
        }
        let plan = Plan::new(project, &runbook);
        let mut result = result.clone();
        let whole = result.complete(&runbook, &plan);
        let time = DateTime::parse_from_rfc3339(&result.time)
            .map_or(Local::now().naive_local(), |time| time.naive_local());
        let rows = result.cells.iter().map(|cell| Row {
            cell: cell.cell(),
            state: cell.state,
            seen: cell.seen.clone(),
            detail: cell.detail.clone(),
            evidence: Vec::new(),
        });
        let report = Report {
            name: Report::free_name(project, &runbook, time),
            date: time.format("%Y-%m-%d %H:%M").to_string(),
            commit: commit.clone(),
            branch: branch.clone(),
            partial: !whole,
            rows: rows.collect(),
            notes: result
                .cleanup_failures
                .iter()
                .filter_map(|failure| failure.lines().next())
                .map(String::from)
                .collect(),
        };
        let text = record::apply(
            &runbook,
            &plan,
            &report,
            if whole { Mode::Replace } else { Mode::Merge },
        )?;
        let after = project.check(&file, text.as_str()).valid()?.front;
        let promoted = if after.status == runbook.front.status {
            String::new()
        } else {
            format!(", now {}", after.status)
        };
        let verdict =
            after.last_run.and_then(|last_run| last_run.result).unwrap_or(result.result());
        let path = Report::path(project, &report.name);
        lines.push(format!("recorded {}: {verdict}{promoted} ({path})", result.id));
        // The report comes first, so that no crash leaves a `last_run` that cites a missing one.
        transaction.write(project.root.join(path), report.render(&runbook));
        transaction.write(project.root.join(&file.path), text);
    }
    transaction.commit()?;
    Ok(lines)
}

/// `None` outside a repository, and before its first commit.
fn git(project: &Project, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).current_dir(&project.root).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .filter(|text| output.status.success() && !text.is_empty())
}
