//! The instructions for coding agents.

use runbook_core::files;
use runbook_format::Project;
use runbook_format::edit::Change;

use crate::exit::Result;

/// Most agents read this file by themselves.
const PATH: &str = "AGENTS.md";
const INSTRUCTIONS: &str = include_str!("templates/agents.md");

/// Adds them to the end of the file, unless it has their heading already.
pub(super) fn add_instructions(
    project: &Project,
    in_crate: bool,
    change: &mut Change,
) -> Result<()> {
    let path = project.root.join(PATH);
    let before = if path.exists() { files::read(&path)? } else { String::new() };
    if before.lines().any(|line| INSTRUCTIONS.lines().next() == Some(line.trim())) {
        return Ok(());
    }
    let commands = [
        ("{run}", "cargo test --test runbooks", "runbook run"),
        ("{probe}", "RUNBOOKS_PROBE=1 cargo test --test runbooks", "runbook probe"),
        ("{mutate}", "RUNBOOKS_MUTATE=1 cargo test --test runbooks", "runbook mutate"),
    ];
    let mut added = INSTRUCTIONS.replace("{folder}", &project.config.runbooks_folder);
    for (mark, with_cargo, without) in commands {
        added = added.replace(mark, if in_crate { with_cargo } else { without });
    }
    if !before.is_empty() {
        added.insert_str(0, if before.ends_with('\n') { "\n" } else { "\n\n" });
    }
    if before.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    change.edit(PATH, &before, before.clone() + &added);
    Ok(())
}
