//! `list`: the runbooks that fit some filters.

use chrono::Local;
use runbook_core::diagnostic::printable;
use runbook_core::keywords::Keyword;
use runbook_format::config::PermissionKey;
use runbook_format::{Checked, Role, Status, Surface};
use serde_json::json;

use super::{status_of, text_or_empty};
use crate::affected::{Affected, Reason};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only those in this folder
    #[arg(long)]
    capability: Option<String>,
    /// Only those of this feature
    #[arg(long)]
    feature: Option<String>,
    /// Only those with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only those with this status
    #[arg(long, ignore_case = true, value_parser = Status::WORDS.iter().chain(&["invalid"]).copied().collect::<Vec<_>>())]
    status: Option<String>,
    /// Only those of this surface: api or ui
    #[arg(long)]
    surface: Option<Surface>,
    /// Only those that this role runs
    #[arg(long)]
    role: Option<Role>,
    /// Only those in review
    #[arg(long)]
    review: bool,
    /// Only those that never ran, are incomplete, or ran more than staleDays ago
    #[arg(long)]
    stale: bool,
    /// Only those that changed since a git revision, or whose sources did, each with why
    #[arg(long, value_name = "REV")]
    affected: Option<String>,
}

impl Arguments {
    fn selects(&self, checked: &Checked, stale: bool) -> bool {
        let (runbook, front) = (&checked.runbook, &checked.runbook.front);
        let matches = |wanted: &Option<String>, actual: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(actual))
        };
        let has_feature = |feature| {
            PermissionKey::new(runbook.id.capability(), Some(feature)) == runbook.permission_key()
        };
        matches(&self.capability, runbook.id.capability())
            && matches(&self.status, status_of(checked))
            && self.feature.as_deref().is_none_or(has_feature)
            && self.tag.as_ref().is_none_or(|tag| front.has_tag(tag))
            && self.surface.is_none_or(|surface| surface == front.surface)
            && self
                .role
                .as_ref()
                .is_none_or(|role| front.roles.contains(role) || front.accounts.contains(role))
            && (!self.review || !front.review.is_empty())
            && (!self.stale || stale)
    }
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let (project, today) = (global.project()?, Local::now().date_naive());
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    let affected = arguments.affected.as_ref().map(|rev| Affected::since(&project, rev));
    let affected = affected.transpose()?;
    for file in project.select(&arguments.ids)? {
        let checked = project.read_as_of_now(&file);
        let (front, status) = (&checked.runbook.front, status_of(&checked));
        let stale = checked.problems.is_empty() && checked.runbook.is_stale(&project, today);
        if !arguments.selects(&checked, stale) {
            continue;
        }
        let why = affected.as_ref().map(|affected| affected.reasons(&checked));
        if why.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        let last_run = front.last_run.as_ref();
        let result = last_run.and_then(|last| last.result);
        let outdated = last_run.is_some_and(|last| last.outdated);
        let review: Vec<_> = front.review.iter().map(|mark| mark.reason).collect();
        let mut entry = json!({
            "id": file.id, "path": file.path, "title": front.title, "capability": file.id.capability(),
            "feature": front.feature, "surface": front.surface, "tags": front.tags, "roles": front.roles,
            "cases": front.cases, "status": status, "review": review, "stale": stale, "outdated": outdated,
            "result": result, "date": last_run.and_then(|last| last.date.as_ref()),
        });
        if let Some(why) = &why {
            entry["affected"] = json!(why);
        }
        entries.push(entry);
        let mut marks = Vec::new();
        if stale {
            marks.push("stale");
        }
        if outdated {
            marks.push("outdated");
        }
        if !review.is_empty() {
            marks.push("review");
        }
        rows.push(vec![
            file.id.to_string(),
            front.surface.to_string(),
            status.into(),
            text_or_empty(result),
            marks.join(", "),
            front.title.clone(),
            why.as_deref().map(summary).unwrap_or_default(),
        ]);
    }
    if global.json {
        output::json(&json!({ "runbooks": entries }));
    } else {
        output::table(&["ID", "SURFACE", "STATUS", "LAST RUN", "MARKS", "TITLE", "WHY"], &rows);
    }
    if let Some(rev) = arguments.affected.filter(|_| rows.is_empty()) {
        output::note(Affected::none_since(&rev));
    }
    Ok(Exit::Success)
}

/// The first reasons, for one line.
fn summary(reasons: &[Reason]) -> String {
    const SHOWN: usize = 3;
    let mut parts: Vec<_> = reasons.iter().take(SHOWN).map(ToString::to_string).collect();
    if reasons.len() > SHOWN {
        parts.push(format!("and {} more", reasons.len() - SHOWN));
    }
    printable(&parts.join("; "))
}
