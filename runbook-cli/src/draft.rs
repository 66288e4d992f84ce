//! A new runbook, for `init` and `new`.

use runbook_core::text::on_one_line;
use runbook_format::config::PermissionKey;
use runbook_format::edit::Change;
use runbook_format::{Error, Project, RunbookId, Surface, yaml_scalar};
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

/// A runbook with one step.
pub(crate) struct Draft<'a> {
    pub(crate) id: &'a RunbookId,
    pub(crate) title: &'a str,
    pub(crate) feature: Option<&'a str>,
    pub(crate) surface: Surface,
    pub(crate) step_title: &'a str,
    pub(crate) step_text: &'a str,
}

impl Draft<'_> {
    /// Adds its file to `change`. Refuses one that exists already, or would be invalid.
    pub(crate) fn add_to(&self, project: &Project, change: &mut Change) -> Result<()> {
        let Self { id, feature, surface, step_title, step_text, .. } = *self;
        if !id.is_well_formed() {
            return Err(Error::new(format!(
                "\"{id}\" is no id: write <capability>.<flow>, with only a-z, 0-9 and `-` in both"
            )));
        }
        let file = project.file_for(id);
        if project.root.join(&file.path).exists() {
            return Err(Error::new(format!("{} exists already", file.path)));
        }
        let title = on_one_line(self.title);
        let context = project.registry.as_ref().and_then(|registry| {
            registry.context_of(&PermissionKey::new(id.capability(), feature))
        });
        let mut keys = format!(
            "id: {id}\ntitle: {}\ncapability: {}\nsurface: {surface}\n",
            yaml_scalar(&title),
            yaml_scalar(id.capability())
        );
        if let Some(feature) = feature {
            keys += &format!("feature: {}\n", yaml_scalar(feature));
        }
        if project.registry.is_some() {
            keys += "roles: all\n";
        }
        let mut preconditions = String::from("- None.");
        if let Some(context) = context {
            keys += "cases: all\n";
            preconditions = String::from("- Cases:");
            for case in &context.cases {
                preconditions += &format!("\n  - {case}: how its data is built.");
            }
        }
        if surface == Surface::Api {
            keys += &format!("scripts: [{}]\n", yaml_scalar(&file.path));
        }
        let sections = [
            format!("# {title}"),
            format!("## Goal\n\n{title}."),
            format!("## Preconditions\n\n{preconditions}"),
            format!("## Steps\n\n### S01. {step_title}\n\nParents: none\n{step_text}"),
            "## Not covered\n\n- Nothing yet.".into(),
            "## Cleanup\n\nNothing to undo.".into(),
        ];
        let text = format!("---\n{keys}status: draft\n---\n\n{}\n", sections.join("\n\n---\n\n"));
        project.check(&file, text.as_str()).valid()?;
        change.edit(&file.path, "", text);
        Ok(())
    }
}
