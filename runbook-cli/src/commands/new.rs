use runbook_format::edit::Change;
use runbook_format::{RunbookId, Surface};

use crate::draft::{Draft, created};
use crate::exit::{Exit, Result};
use crate::global::Global;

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
    Ok(Exit::Success)
}
