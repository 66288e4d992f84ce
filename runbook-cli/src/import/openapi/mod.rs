//! A draft for each flow of an OpenAPI document: create, read, change and delete.

mod api;
mod flow;
mod records;
mod request;
mod sample;

use std::collections::{BTreeMap, HashSet};

use api::{Api, Home, Route};
use runbook_format::write::Draft;
use runbook_format::{Role, RunbookId};
use runbook_openapi::{Document, Security};

use super::text::{first_free, slug, words};
use super::{Imported, Target};

/// A flow with more operations is split, so that each runbook can still be read.
const MAX_OPERATIONS: usize = 30;

pub(crate) fn import(document: &Document, mut target: Target<'_>) -> Imported {
    let mut imported = Imported::default();
    let needs_an_account = document.operations().any(|it| it.security() == Security::Required);
    if needs_an_account && target.project.config.harness.sign_in.is_empty() {
        let account = target.account.get_or_insert_with(|| Role::new("user"));
        imported.notes.push(format!(
            "the API needs credentials: say how {account} signs in, in `harness.signIn`"
        ));
    }
    if !target.tracks_roles() && target.account.is_some() {
        imported.notes.push("the drafts are for one account and anonymous; to try every role, set `roles.enabled` and list the roles in roles.json before you import".into());
    }

    let api = Api::new(document, &target);
    let mut by_home = BTreeMap::<Home, Vec<&Route<'_>>>::new();
    for route in &api.routes {
        by_home.entry(api.home_of(route)).or_default().push(route);
    }
    let mut others = Vec::new();
    for (home, routes) in &mut by_home {
        if matches!(home, Home::Path(_)) && routes.len() == 1 {
            others.append(routes);
        }
    }
    by_home.insert(Home::Other, others);

    let mut ids = HashSet::new();
    for (home, mut routes) in by_home {
        // So the first part of a long flow has the create and the delete.
        routes.sort_by_key(|route| route.key.matches('/').count());
        for part in routes.chunks(MAX_OPERATIONS) {
            let (title, capability) = match &home {
                Home::Resource(index) => (
                    format!("Manage {}", words(&api.resources[*index].plural, "records")),
                    part[0].first_word(),
                ),
                Home::Path(first) => (format!("Use {}", words(first, "the root")), first.as_str()),
                Home::Other => ("Other operations".into(), ""),
            };
            let wanted = format!("{}.{}", slug(&words(capability, "service")), slug(&title));
            let id = first_free(&wanted, "-", |id| !ids.contains(id));
            let mut draft = Draft::new(RunbookId::new(&id), &title);
            flow::write(&api, &target, &home, part, &mut draft, &mut imported.left_out);
            if !draft.steps.is_empty() {
                ids.insert(id);
                imported.drafts.push(draft);
            }
        }
    }
    if imported
        .drafts
        .iter()
        .flat_map(|draft| &draft.steps)
        .any(|step| step.text.contains("<PASSWORD>"))
    {
        let file = &target.project.config.secrets_file;
        imported
            .notes
            .push(format!("a step sends the login, so give PASSWORD its value in {file}"));
    }
    imported
}
