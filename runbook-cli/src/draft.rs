//! Adds new runbooks to a project, for `init`, `new` and `import`.

use runbook_format::config::PermissionKey;
use runbook_format::edit::Change;
use runbook_format::write::{Draft, Scope};
use runbook_format::{Error, Project, Runbook, RunbookId, Surface};
use serde_json::json;

use crate::exit::Result;
use crate::global::Global;
use crate::output;

/// Names each file that `change` wrote.
pub(crate) fn print_written(global: &Global, change: &Change) {
    let paths: Vec<_> = change.files.iter().map(|file| &file.path).collect();
    if global.json {
        output::json(&json!({ "files": paths }));
    } else {
        for path in paths {
            say!("wrote {path}");
        }
    }
}

/// Completes `draft` for the project, and adds its file to `change`. Refuses one that exists already,
/// or would be invalid.
pub(crate) fn add_draft(
    project: &Project,
    mut draft: Draft,
    change: &mut Change,
) -> Result<Runbook> {
    let id = &draft.id;
    if !id.is_well_formed() {
        return Err(Error::new(format!(
            "\"{id}\" is not a runbook id: write <capability>.<flow>, with only a-z, 0-9 and `-` \
             in both"
        )));
    }
    let file = project.file_for(id);
    // A symlink that leads nowhere would be written through.
    if project.root.join(&file.path).symlink_metadata().is_ok() {
        return Err(Error::new(format!("{} exists already", file.path)));
    }
    if let Some(registry) = &project.registry {
        if matches!(draft.roles, Scope::Unstated) {
            draft.roles = Scope::All;
        }
        if let Some(context) =
            registry.context_of(&PermissionKey::new(id.capability(), draft.feature.as_deref()))
        {
            draft.cases = Scope::All;
            let lines =
                context.cases.iter().map(|case| format!("  - {case}: how its data is built.\n"));
            draft.preconditions += &format!("- Cases:\n{}", lines.collect::<String>());
        }
    }
    if draft.surface == Surface::Api {
        draft.scripts = vec![file.path.clone()];
    }
    let text = draft.to_string();
    let runbook = project.check(&file, text.as_str()).valid()?;
    change.edit(&file.path, "", text);
    Ok(runbook)
}

/// `billing.issue-invoice` gives "Issue invoice".
pub(crate) fn title_from(id: &RunbookId) -> String {
    let flow = id.as_str().rsplit('.').next().unwrap_or_default().replace('-', " ");
    let mut letters = flow.chars();
    match letters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), letters.as_str()),
        None => String::new(),
    }
}
