//! `new`: writes a draft runbook.

use runbook_format::edit::Change;
use runbook_format::{RunbookId, Surface};

use crate::draft::{Draft, print_written};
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
    let default_surface =
        if project.config.stack.allows(Surface::Api) { Surface::Api } else { Surface::Ui };
    let surface = arguments.surface.unwrap_or(default_surface);
    let step_text = match surface {
        Surface::Api => {
            "Request:\n\n```http\nGET /\n```\n\nExpected: the status, then a `json` block."
        }
        Surface::Ui => {
            "Page: /\nActions:\n1. What the user does.\n\nExpected: what the page shows."
        }
    };
    let title = arguments.title.unwrap_or_else(|| title_from(&arguments.id));
    let draft = Draft {
        id: &arguments.id,
        title: &title,
        feature: arguments.feature.as_deref(),
        surface,
        step_title: "What this step proves",
        step_text,
    };

    let _lock = project.lock()?;
    let mut change = Change::default();
    draft.add_to(&project, &mut change)?;
    change.write(&project)?;
    print_written(global, &change);
    Ok(Exit::Success)
}

/// `billing.issue-invoice` gives "Issue invoice".
fn title_from(id: &RunbookId) -> String {
    let flow = id.as_str().rsplit('.').next().unwrap_or_default().replace('-', " ");
    let mut letters = flow.chars();
    match letters.next() {
        Some(first) => format!("{}{}", first.to_uppercase(), letters.as_str()),
        None => String::new(),
    }
}
