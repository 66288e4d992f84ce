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

/// With no new name, the case is removed.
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
    let of_contexts =
        members(top.get("contexts")).into_iter().filter_map(|(_, context)| context.get("cases"));
    let of_roles = members(top.get("roles"))
        .into_iter()
        .flat_map(|(_, role)| members(role.get("permissions")))
        .map(|grant| grant.1);
    let span = |node: Node<'_>| Span::of(node.raw(), &text);
    let edits = of_contexts.chain(of_roles).filter_map(|by_case| {
        let all = members(Some(by_case));
        let at = all.iter().position(|(key, _)| Case::new(key.text().trim()) == *case)?;
        let (key, value) = all[at];
        Some(match (new_name, all.get(at + 1), at.checked_sub(1)) {
            (Some(name), ..) => (span(key), json::quote(name.as_str())),
            (None, Some(next), _) => {
                (Span::new(span(key).start, span(next.0).start), String::new())
            }
            (None, None, Some(previous)) => {
                (Span::new(span(all[previous].1).end, span(value).end), String::new())
            }
            (None, None, None) => (span(by_case), "{}".into()),
        })
    });
    change.edit(&path, &text, splice(&text, edits.collect()));
    Ok(())
}

/// The project as it is once `change` is written.
pub(super) fn project_after(project: &Project, change: &Change) -> Result<Project, Error> {
    Project::parse(&project.root, |path| match change.files.iter().find(|file| file.path == path) {
        Some(file) => Ok(file.after.clone()),
        None => files::read(&project.root.join(path)),
    })
}
