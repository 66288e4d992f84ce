use runbook_format::config::PermissionKey;
use runbook_format::edit::Change;
use runbook_format::{Error, Project, RunbookId, Surface, yaml_scalar};
use serde_json::json;

use crate::{Exit, Global, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// `<capability>.<flow>`, such as billing.issue-invoice
    id: RunbookId,
    /// What the user gets [default: from the id]
    #[arg(long)]
    title: Option<String>,
    /// The feature, which picks the permissions and the context
    #[arg(long)]
    feature: Option<String>,
    /// api or ui [default: api, where the stack allows it]
    #[arg(long)]
    surface: Option<Surface>,
}

/// The step of a new runbook states no result, so that it cannot pass before it is written.
pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let usual = if project.config.stack.allows(Surface::Api) { Surface::Api } else { Surface::Ui };
    let surface = arguments.surface.unwrap_or(usual);
    let step = match surface {
        Surface::Api => {
            "Request:\n\n```http\nGET /\n```\n\nExpected: the status, then a `json` block."
        }
        Surface::Ui => {
            "Page: /\nActions:\n1. What the user does.\n\nExpected: what the page shows."
        }
    };
    let flow = arguments.id.as_str().rsplit('.').next().unwrap_or_default().replace('-', " ");
    let title = arguments.title.unwrap_or_else(|| {
        flow.chars().take(1).flat_map(char::to_uppercase).chain(flow.chars().skip(1)).collect()
    });
    let draft = Draft {
        id: &arguments.id,
        title: &title,
        feature: arguments.feature.as_deref(),
        surface,
        step: ("What this step proves", step),
    };

    let _lock = project.lock()?;
    let mut change = Change::default();
    draft.add_to(&project, &mut change)?;
    change.write(&project)?;
    created(global, &change);
    Ok(Exit::Fine)
}

pub(super) fn created(global: &Global, change: &Change) {
    let paths: Vec<_> = change.files.iter().map(|file| &file.path).collect();
    if global.json {
        output::json(&json!({ "files": paths }));
    } else {
        paths.iter().for_each(|path| say!("wrote {path}"));
    }
}

/// A runbook with one step.
pub(super) struct Draft<'a> {
    pub(super) id: &'a RunbookId,
    pub(super) title: &'a str,
    pub(super) feature: Option<&'a str>,
    pub(super) surface: Surface,
    /// Its title and its text.
    pub(super) step: (&'a str, &'a str),
}

impl Draft<'_> {
    pub(super) fn add_to(&self, project: &Project, change: &mut Change) -> Result<()> {
        let Self { id, feature, surface, step: (step_title, step), .. } = *self;
        if !id.is_well_formed() {
            return Err(Error::new(format!(
                "\"{id}\" is no id: write <capability>.<flow>, with only a-z, 0-9 and `-` in both"
            )));
        }
        let file = project.file_for(id);
        if project.root.join(&file.path).exists() {
            return Err(Error::new(format!("{} exists already", file.path)));
        }
        let title = self.title.split_whitespace().collect::<Vec<_>>().join(" ");
        let context = project.registry.as_ref().and_then(|registry| {
            registry.context_of(&PermissionKey::new(id.capability(), feature))
        });
        let mut keys = format!(
            "id: {id}\ntitle: {}\ncapability: {}\nsurface: {surface}\n",
            yaml_scalar(&title),
            yaml_scalar(id.capability())
        );
        keys.extend(feature.map(|feature| format!("feature: {}\n", yaml_scalar(feature))));
        keys.extend(project.registry.as_ref().map(|_| "roles: all\n"));
        keys.extend(context.map(|_| "cases: all\n"));
        keys.extend(
            (surface == Surface::Api).then(|| format!("scripts: [{}]\n", yaml_scalar(&file.path))),
        );
        let preconditions = context.map_or("- None.".to_owned(), |context| {
            context.cases.iter().fold("- Cases:".into(), |list, case| {
                format!("{list}\n  - {case}: how its data is built.")
            })
        });
        let sections = [
            format!("# {title}"),
            format!("## Goal\n\n{title}."),
            format!("## Preconditions\n\n{preconditions}"),
            format!("## Steps\n\n### S01. {step_title}\n\nParents: none\n{step}"),
            "## Not covered\n\n- Nothing yet.".into(),
            "## Cleanup\n\nNothing to undo.".into(),
        ];
        let text = format!("---\n{keys}status: draft\n---\n\n{}\n", sections.join("\n\n---\n\n"));
        project.check(&file, text.as_str()).valid()?;
        change.edit(&file.path, "", text);
        Ok(())
    }
}
