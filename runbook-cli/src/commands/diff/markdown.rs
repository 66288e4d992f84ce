//! A comparison as Markdown for a pull request.

use std::collections::BTreeSet;
use std::fmt::Display;

use runbook_core::diagnostic::printable;
use runbook_core::text::on_one_line;

use super::access::Access;
use super::changes::{Change, ChangedStep, Kind};
use super::comparison::Comparison;
use super::permissions::PermissionChange;

const STEP_HEADS: [&str; 7] = ["Runbook", "Step", "Request", "Role", "Case", "Before", "After"];
const PERMISSION_HEADS: [&str; 4] = ["Role", "Key", "Case", "Actions"];

pub(super) fn render(comparison: &Comparison, rev: &str, commit: &str) -> String {
    let Comparison { steps, permissions, runbooks, roles, invalid_now, invalid_before } =
        comparison;
    let of_steps = |title, kind| {
        table(title, STEP_HEADS, steps.iter().flat_map(|step| step_rows(step, kind)).collect())
    };
    let of_permissions = |title, actions: fn(&PermissionChange) -> &BTreeSet<String>| {
        let rows = permissions.iter().filter_map(|change| permission_row(change, actions(change)));
        table(title, PERMISSION_HEADS, rows.collect())
    };
    let members = [
        bullet("New runbooks", &runbooks.new),
        bullet("Removed or deprecated runbooks", &runbooks.removed),
        bullet("New roles", &roles.new),
        bullet("Removed roles", &roles.removed),
    ];
    let invalid = [
        bullet("Invalid now, so nothing is shown of them", invalid_now),
        bullet("Invalid before, so all their steps are shown as new", invalid_before),
    ];
    let sections = [
        of_steps("Gained access", Kind::Gained),
        of_permissions("Gained in roles.json", |change| &change.gained),
        section("Not compared", invalid.concat()),
        of_steps("New steps", Kind::NewStep),
        of_steps("Lost access", Kind::Lost),
        of_permissions("Lost in roles.json", |change| &change.lost),
        of_steps("No longer checked", Kind::Unchecked),
        of_steps("Removed steps", Kind::RemovedStep),
        of_steps("Other changes", Kind::Other),
        section("Runbooks and roles", members.concat()),
    ];
    let mut body = sections.concat();
    if body.is_empty() {
        body = "\nNothing has changed in who may do what.".into();
    }
    let commit = commit.get(..7).unwrap_or(commit);
    format!("## Who may do what, since {} ({commit})\n{}", code(rev), body.trim_end())
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n### {title}\n\n{body}") }
}

fn bullet<T: Display>(label: &str, names: impl IntoIterator<Item = T>) -> String {
    let names = codes(names);
    if names.is_empty() { names } else { format!("- {label}: {names}\n") }
}

/// Less the columns that are empty throughout.
fn table<const N: usize>(title: &str, heads: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let shown: Vec<_> = (0..N).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    let line = |cells: [&str; N]| {
        // A bar ends a cell even in a code span, and a backslash before ours would undo it.
        let escaped = shown.iter().map(|&at| escape_bars(cells[at]));
        format!("| {} |\n", escaped.collect::<Vec<_>>().join(" | "))
    };
    let body: String = rows.iter().map(|row| line(row.each_ref().map(String::as_str))).collect();
    section(title, line(heads) + &line(["---"; N]) + &body)
}

fn escape_bars(cell: &str) -> String {
    let mut escaped = String::new();
    let mut backslashes = 0;
    for character in cell.chars() {
        if character == '|' {
            escaped += &"\\".repeat(backslashes + 1);
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        escaped.push(character);
    }
    escaped
}

/// One row for all the roles and cases that changed in the same way.
fn step_rows(changed: &ChangedStep, kind: Kind) -> Vec<[String; 7]> {
    let changes = changed.changes.iter().filter(|change| change.kind == kind);
    let by_role = group(changes.map(|it| ((&it.role, states(it)), it.case.as_ref())));
    let by_cases =
        group(by_role.into_iter().map(|((role, states), cases)| ((cases, states), role)));
    let step = changed.step;
    let mut rows = Vec::new();
    for ((cases, [before, after]), roles) in by_cases {
        let is_all = cases.len() > 1 && cases.len() == changed.cases;
        rows.push([
            code(changed.runbook),
            format!("{} {}", step.id, code(&step.title)),
            codes(&step.request),
            codes(roles),
            if is_all { "all".into() } else { codes(cases.into_iter().flatten()) },
            before,
            after,
        ]);
    }
    rows
}

/// Before and after, in words.
fn states(change: &Change) -> [String; 2] {
    let words = |access: &Option<Access>| match (access, change.kind) {
        (Some(access), _) => access.to_string(),
        (None, Kind::NewStep | Kind::RemovedStep) => String::new(),
        (None, _) => "not run".into(),
    };
    let (before, mut after) = (words(&change.before), words(&change.after));
    if before == after {
        after += ", with other limits";
    }
    [before, after]
}

/// The values of each key, with the keys in the order that they first come.
fn group<K: PartialEq, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().rev().find(|(other, _)| *other == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

fn permission_row(change: &PermissionChange, actions: &BTreeSet<String>) -> Option<[String; 4]> {
    let PermissionChange { role, key, case, .. } = change;
    (!actions.is_empty()).then(|| [code(role), code(key), codes(case), codes(actions)])
}

fn codes<T: Display>(all: impl IntoIterator<Item = T>) -> String {
    all.into_iter().map(code).collect::<Vec<_>>().join(", ")
}

/// A code span. Unlike an escape, it also keeps `@name`, `#12` and a URL from becoming links.
fn code(text: impl Display) -> String {
    let text = printable(&on_one_line(&text.to_string()));
    if text.is_empty() {
        return text;
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}
