//! Where a screenshot is saved.

use std::{fs, io};

use runbook_core::files;

use crate::pass::PassContext;
use crate::unique::slug;

/// Gives the file's path from the project's root. No run overwrites another's. `suffix` tells the
/// pictures of one cell apart.
pub(super) fn save(context: &PassContext, suffix: &str, image: &[u8]) -> io::Result<String> {
    let (project, runbook) = (&context.environment.project, &context.runbook);
    let step =
        context.step_index().map_or("preconditions", |at| runbook.steps[at].id.value.as_str());
    let folder = format!("{}/{}", project.config.evidence_folder, runbook.id);
    let pass = slug(&context.plan.key.to_string());
    let file = format!("{folder}/{step}-{pass}-{}{suffix}.png", context.unique);
    project.scratch()?;
    let path = project.root.join(&file);
    fs::create_dir_all(project.root.join(folder))
        .and_then(|()| fs::write(&path, image))
        .map_err(files::at(&path))?;
    Ok(file)
}
