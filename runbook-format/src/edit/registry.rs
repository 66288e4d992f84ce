//! A case in `roles.json`, renamed or removed with every other byte kept.

use runbook_core::diagnostic::Span;
use runbook_core::files;
use runbook_core::json::{self, Node, Shape};

use super::Change;
use crate::text::splice;
use crate::{Case, Error, Project};

fn members(node: Option<Node<'_>>) -> Vec<(Node<'_>, Node<'_>)> {
    match node.map(Node::shape) {
        Some(Shape::Object(members)) => members,
        _ => Vec::new(),
    }
}

/// Renames the case, or removes it if there is no new name.
pub(super) fn edit_case(
    project: &Project,
    case: &Case,
    new_name: Option<&Case>,
    change: &mut Change,
) -> Result<(), Error> {
    let path = project.registry_path().unwrap_or_default();
    let text = files::read(&project.root.join(&path))?;
    let top = Node::parse(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::new(format!("{path}: {error}")))?;
    let mut maps_by_case = Vec::new();
    for (_, context) in members(top.get("contexts")) {
        maps_by_case.extend(context.get("cases"));
    }
    for (_, role) in members(top.get("roles")) {
        maps_by_case.extend(members(role.get("permissions")).into_iter().map(|(_, grant)| grant));
    }
    let span = |node: Node<'_>| Span::of(node.raw(), &text);
    let mut edits = Vec::new();
    for map in maps_by_case {
        let entries = members(Some(map));
        let found = entries.iter().position(|(key, _)| Case::new(key.text().trim()) == *case);
        let Some(at) = found else { continue };
        let (key, value) = entries[at];
        // A removed entry takes one comma with it: the one after it, else the one before it.
        edits.push(if let Some(name) = new_name {
            (span(key), json::quote(name.as_str()))
        } else if let Some(&(next_key, _)) = entries.get(at + 1) {
            (Span::new(span(key).start, span(next_key).start), String::new())
        } else if let Some(&(_, previous_value)) = entries[..at].last() {
            (Span::new(span(previous_value).end, span(value).end), String::new())
        } else {
            (span(map), "{}".into())
        });
    }
    change.edit(&path, &text, splice(&text, edits));
    Ok(())
}

/// The project as it is once `change` is written.
pub(super) fn project_after(project: &Project, change: &Change) -> Result<Project, Error> {
    Project::parse(&project.root, |path| match change.files.iter().find(|file| file.path == path) {
        Some(file) => Ok(file.after.clone()),
        None => files::read(&project.root.join(path)),
    })
}
