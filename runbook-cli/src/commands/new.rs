//! `new`: writes a draft runbook.

use runbook_format::edit::Change;
use runbook_format::write::{Draft, Http, Step};
use runbook_format::{RunbookId, Surface};

use crate::draft::{add_draft, print_written, title_from};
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
    let text = match surface {
        Surface::Api => {
            let request = Http { method: "GET".into(), target: "/".into(), ..Http::default() };
            Step::api_text(&request.blocks(), "?")
        }
        Surface::Ui => {
            "Page: /\nActions:\n1. What the user does.\n\nExpected: what the page shows.".into()
        }
    };
    let title = arguments.title.unwrap_or_else(|| title_from(&arguments.id));
    let mut draft =
        Draft { feature: arguments.feature, surface, ..Draft::new(arguments.id, &title) };
    draft.add_step(Step { title: "What this step proves".into(), text, ..Step::default() });

    let _lock = project.lock()?;
    let mut change = Change::default();
    add_draft(&project, draft, &mut change)?;
    change.write(&project)?;
    print_written(global, &change);
    Ok(Exit::Success)
}
