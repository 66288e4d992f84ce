//! `diff`: what changed in who may do what, between a git revision and the working tree.

mod access;
mod changes;
mod comparison;
mod markdown;
mod permissions;

use access::Access;
use changes::ChangedStep;
use comparison::{Comparison, Version};
use runbook_format::Error;
use serde_json::{Value, json};

use crate::exit::{Exit, Result};
use crate::git::Revision;
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A branch, a tag or a commit. `main...` is where this branch left main
    #[arg(value_name = "REV")]
    rev: String,
}

pub(crate) fn run(global: &Global, Arguments { rev }: Arguments) -> Result {
    let project = global.project()?;
    let revision = Revision::find(&project.root, &rev)?;
    let old = Version::at(&revision, &project)
        .map_err(|error| Error::new(format!("the project cannot be read at {rev}: {error}")))?;
    let new = Version::now(&project)?;
    for problems in new.invalid.values() {
        output::error(format_args!("{problems}\n"));
    }
    let comparison = Comparison::new(&old, &new);
    if global.json {
        output::json(&as_json(&comparison, &revision.commit));
    } else {
        say!("{}", markdown::render(&comparison, &rev, &revision.commit));
    }
    Ok(Exit::from_success(new.invalid.is_empty()))
}

fn as_json(comparison: &Comparison, commit: &str) -> Value {
    let side = |access: &Option<Access>| {
        access.as_ref().map(|it| json!({ "outcome": it.outcome(), "status": it.status() }))
    };
    let mut changes = Vec::new();
    for ChangedStep { runbook, step, changes: of_step, .. } in &comparison.steps {
        for change in of_step {
            let entry = json!({
                "kind": change.kind, "runbook": runbook, "step": step.id, "title": step.title,
                "request": step.request, "role": change.role, "case": change.case,
                "before": side(&change.before), "after": side(&change.after),
            });
            changes.push((change.kind, entry));
        }
    }
    changes.sort_by_key(|(kind, _)| *kind);
    json!({
        "commit": commit,
        "changes": changes.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>(),
        "permissions": comparison.permissions,
        "runbooks": comparison.runbooks,
        "roles": comparison.roles,
        "invalid": { "before": comparison.invalid_before, "now": comparison.invalid_now },
    })
}
