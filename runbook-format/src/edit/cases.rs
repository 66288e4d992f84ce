//! Renames or deletes a case, or deletes a context, wherever a runbook has it as syntax.
//! Prose and code blocks are left alone.

use std::collections::HashSet;
use std::fs;

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::spelling::near_miss;

use super::cells::{check_name, put_last_run, rename_passes};
use super::change::{Change, editable, whole_lines};
use super::registry;
use crate::config::{Context, Registry};
use crate::record::{Edit, put_entry, summarize};
use crate::syntax::Bullet;
use crate::text::splice;
use crate::words::suggest;
use crate::{Case, Error, Plan, Project, Runbook, RunbookFile, yaml_scalar};

fn registry_of(project: &Project) -> Result<&Registry, Error> {
    project.registry.as_ref().ok_or_else(|| {
        Error::new("cases need role tracking (roles.enabled); turn it on in the config")
    })
}

fn context_with<'r>(registry: &'r Registry, case: &Case) -> Option<&'r Context> {
    registry.contexts().iter().find(|context| context.cases.contains(case))
}

fn unknown_case(registry: &Registry, case: &Case) -> Error {
    let help = suggest(case, registry.contexts().iter().flat_map(|context| &context.cases));
    Error::new(format!("there is no case \"{case}\"; {help}"))
}

/// Every place where a runbook names a case, but for `last_run`.
fn mentions(runbook: &Runbook) -> impl Iterator<Item = &Spanned<Case>> {
    let in_steps = runbook.steps.iter().flat_map(|step| {
        step.cases.iter().chain(step.role_lines.iter().flat_map(|line| &line.cases))
    });
    let in_sections = runbook
        .preconditions
        .iter()
        .chain(&runbook.cleanup)
        .filter_map(|bullet| bullet.case.as_ref());
    let in_review = runbook.front.review.iter().filter_map(|mark| mark.case.as_ref());
    runbook.front.spans.cases.iter().chain(in_review).chain(in_sections).chain(in_steps)
}

/// Renames a case in every runbook, and in `roles.json` unless that has the new name already.
pub fn rename_case(project: &Project, from: &Case, to: &Case) -> Result<Change, Error> {
    check_name(to.as_str())?;
    let registry = registry_of(project)?;
    let mut change = Change::default();
    let context = match (context_with(registry, from), context_with(registry, to)) {
        (Some(_), Some(other)) => {
            return Err(Error::new(format!("\"{to}\" is a case of {} already", other.name)));
        }
        (None, None) => return Err(unknown_case(registry, from)),
        (Some(context), None) => {
            registry::edit_case(project, from, Some(to), &mut change)?;
            context
        }
        (None, Some(context)) => context,
    };
    let concerned = |runbook: &Runbook| runbook.front.context.as_ref() == Some(&context.name);
    for runbook in editable(project, from.as_str(), concerned)? {
        let mut edits = Vec::new();
        for mention in mentions(&runbook).filter(|case| case.value == *from) {
            let in_frontmatter = mention.span.end < runbook.front.spans.close.start;
            let name = if in_frontmatter { yaml_scalar(to.as_str()) } else { to.to_string() };
            edits.push((mention.span, name));
        }
        edits.extend(rename_passes(&runbook, |pass| {
            if pass.case.as_ref() == Some(from) {
                pass.case = Some(to.clone());
            }
        })?);
        change.edit_runbook(&runbook, edits);
        for folder in fixture_folders(project, &runbook, from) {
            change.moves.push((format!("{folder}/+{from}"), format!("{folder}/+{to}")));
        }
    }
    Ok(change)
}

/// The folders of a runbook's fixtures that hold one named `+<case>`.
fn fixture_folders(project: &Project, runbook: &Runbook, case: &Case) -> Vec<String> {
    let Some(upstream) = &project.config.upstream else { return Vec::new() };
    let mut folders = vec![upstream.fixtures_of(&runbook.id)];
    let mut next = 0;
    while let Some(folder) = folders.get(next).cloned() {
        let inside = fs::read_dir(project.root.join(&folder)).into_iter().flatten().flatten();
        let inside = inside.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inside.map(|entry| format!("{folder}/{}", entry.file_name().display())));
        next += 1;
    }
    folders.retain(|folder| project.root.join(format!("{folder}/+{case}")).is_dir());
    folders.sort();
    folders
}

/// Deletes a case from `roles.json` and from every runbook. A runbook or a step that runs only in
/// that case is left for a person to decide on.
pub fn delete_case(project: &Project, case: &Case) -> Result<Change, Error> {
    let registry = registry_of(project)?;
    let context = context_with(registry, case);
    let mut change = Change::default();
    match context {
        Some(Context { name, cases, .. }) if cases.len() == 1 => {
            return Err(Error::new(format!(
                "\"{case}\" is the only case of {name}; `runbook delete-context {name}` deletes both"
            )));
        }
        Some(_) => registry::edit_case(project, case, None, &mut change)?,
        None => {}
    }
    let afterwards = registry::project_after(project, &change)?;
    let has_cell = |runbook: &Runbook| {
        runbook
            .front
            .last_run
            .iter()
            .flat_map(|last| &last.cells)
            .any(|proof| proof.cell.pass.case.as_ref() == Some(case))
    };
    let concerned = |runbook: &Runbook| match context {
        Some(context) => runbook.front.context.as_ref() == Some(&context.name),
        None => has_cell(runbook) || mentions(runbook).any(|one| one.value == *case),
    };
    let runbooks = editable(project, case.as_str(), concerned)?;
    if context.is_none() && runbooks.is_empty() {
        return Err(unknown_case(registry, case));
    }
    for runbook in runbooks {
        if matches!(&runbook.front.spans.cases[..], [only] if only.value == *case) {
            change.notes.push(format!("{} runs only in {case}, and was left as it is", runbook.id));
            continue;
        }
        let mut text =
            splice(&runbook.source.text, without_case(&runbook, case, &mut change.notes));
        if has_cell(&runbook) {
            text = without_cells(&afterwards, &runbook, text, case);
        }
        change.edit(&runbook.source.path, &runbook.source.text, text);
        for folder in fixture_folders(project, &runbook, case) {
            change.notes.push(format!("{folder}/+{case} is no longer used"));
        }
    }
    Ok(change)
}

fn without_case(runbook: &Runbook, case: &Case, notes: &mut Vec<String>) -> Vec<Edit> {
    let text = &runbook.source.text;
    let is_only =
        |list: &[Spanned<Case>]| !list.is_empty() && list.iter().all(|one| one.value == *case);
    let mut cuts = without_item(text, &runbook.front.spans.cases, case);
    for section in [&runbook.preconditions, &runbook.cleanup] {
        cuts.extend(bullets(runbook, section, notes, |bullet| {
            bullet.case.as_ref().is_some_and(|named| named.value == *case)
        }));
    }
    for step in &runbook.steps {
        if is_only(&step.cases) {
            notes.push(format!(
                "{}::{} runs only in {case}, and was left as it is",
                runbook.id, step.id.value
            ));
            continue;
        }
        cuts.extend(without_item(text, &step.cases, case));
        for line in &step.role_lines {
            if is_only(&line.cases) {
                cuts.push(whole_lines(text, line.span));
            } else {
                cuts.extend(without_item(text, &line.cases, case));
            }
        }
    }
    removals(cuts)
}

/// The spans to cut so that a list loses `case`, with one comma or its own line.
fn without_item(text: &str, list: &[Spanned<Case>], case: &Case) -> Vec<Span> {
    const MARKS: [char; 3] = ['`', '*', '_'];
    let start = |item: &Spanned<Case>| text[..item.span.start].trim_end_matches(MARKS).len();
    let end =
        |item: &Spanned<Case>| text.len() - text[item.span.end..].trim_start_matches(MARKS).len();
    let last_kept = list.iter().rposition(|item| item.value != *case).unwrap_or(0);
    let mut cuts = Vec::new();
    for (at, item) in list.iter().enumerate().filter(|(_, item)| item.value == *case) {
        let lines = whole_lines(text, item.span);
        if text[lines.start..item.span.start].trim() == "-" {
            cuts.push(lines);
        } else if at < last_kept {
            cuts.push(Span::new(start(item), start(&list[at + 1])));
        } else {
            cuts.push(Span::new(end(&list[at.saturating_sub(1)]), end(item)));
        }
    }
    cuts
}

/// The lines of each bullet that is `chosen`, with the bullets inside it. One in an included file
/// only gets a note, since other runbooks may need it.
fn bullets(
    runbook: &Runbook,
    section: &[Bullet],
    notes: &mut Vec<String>,
    chosen: impl Fn(&Bullet) -> bool,
) -> Vec<Span> {
    let (source, mut spans) = (&runbook.source, Vec::new());
    let path_of = |bullet: &Bullet| &source.locate(bullet.span).0.path;
    for (at, bullet) in section.iter().enumerate().filter(|(_, bullet)| chosen(bullet)) {
        if *path_of(bullet) != source.path {
            let (path, line) = (path_of(bullet), source.line(bullet.span));
            notes.push(format!(
                "{} includes {path}; remove the bullet at its line {line}",
                runbook.id
            ));
            continue;
        }
        let inside = section[at + 1..].iter().take_while(|inner| inner.depth > bullet.depth);
        let last = inside.filter(|inner| *path_of(inner) == source.path).last();
        spans.push(whole_lines(&source.text, bullet.span.to(last.unwrap_or(bullet).span)));
    }
    spans
}

/// The edits that remove `spans`, which may overlap.
fn removals(mut spans: Vec<Span>) -> Vec<Edit> {
    spans.sort();
    let mut edits: Vec<Edit> = Vec::new();
    for span in spans {
        match edits.last_mut() {
            Some((last, _)) if span.start < last.end => last.end = last.end.max(span.end),
            _ => edits.push((span, String::new())),
        }
    }
    edits
}

/// `text` with a `last_run` that has no cell in `case`, and whose result is that of the rest.
fn without_cells(project: &Project, before: &Runbook, text: String, case: &Case) -> String {
    let runbook = project
        .check(&RunbookFile { id: before.id.clone(), path: before.source.path.clone() }, text)
        .runbook;
    let Some(last_run) = &runbook.front.last_run else { return runbook.source.text };
    let kept = last_run.cells.iter().filter(|proof| proof.cell.pass.case.as_ref() != Some(case));
    let kept: Vec<_> = kept.map(|proof| (proof.clone(), &last_run.runs[proof.run])).collect();
    let proven: HashSet<_> = kept.iter().map(|(proof, _)| &proof.cell).collect();
    let plan = Plan::new(project, &runbook);
    let pending = plan
        .cells()
        .filter(|(pass, cell)| !proven.contains(&pass.cell_key(&runbook, cell.step)))
        .count();
    let edit = match kept.len() {
        0 => put_entry(&runbook, runbook.front.spans.last_run_entry, "last_run: null"),
        count => put_last_run(&runbook, &summarize(kept, count + pending)),
    };
    splice(&runbook.source.text, vec![edit])
}

/// Takes `cases`, the `Cases:` lines and the role lines with a case out of the context's runbooks.
/// If `roles.json` has lost the context already, those are the runbooks with cases and no context.
pub fn delete_context(project: &Project, name: &str) -> Result<Change, Error> {
    let registry = registry_of(project)?;
    let exists = registry.contexts().iter().any(|context| context.name == name);
    let concerned = |runbook: &Runbook| match &runbook.front.context {
        Some(context) => context == name,
        None => {
            let mut lines = runbook.steps.iter().flat_map(|step| &step.role_lines);
            let has_cases = runbook.front.spans.cases_entry.is_some()
                || lines.any(|line| !line.cases.is_empty());
            !exists && has_cases
        }
    };
    let runbooks = editable(project, "cases", concerned)?;
    let is_typo =
        near_miss(name, registry.contexts().iter().map(|context| &*context.name)).is_some();
    if !exists && (runbooks.is_empty() || is_typo) {
        let help = suggest(name, registry.contexts().iter().map(|context| &context.name));
        return Err(Error::new(format!("there is no context \"{name}\"; {help}")));
    }
    let mut change = Change::default();
    for runbook in runbooks {
        let text = &runbook.source.text;
        let mut cuts = Vec::new();
        if let Some(entry) = runbook.front.spans.cases_entry {
            cuts.push(whole_lines(text, entry));
        }
        for section in [&runbook.preconditions, &runbook.cleanup] {
            cuts.extend(bullets(&runbook, section, &mut change.notes, |bullet| bullet.heads_cases));
        }
        for step in &runbook.steps {
            if let Some(line) = step.cases_line {
                // A formatter may have joined other fields to it.
                let is_alone = text[line.lines_in(text).range()].trim() == &text[line.range()];
                cuts.push(if is_alone { whole_lines(text, line) } else { line });
            }
            for line in step.role_lines.iter().filter(|line| !line.cases.is_empty()) {
                cuts.push(whole_lines(text, line.span));
            }
            if !step.cases.is_empty() {
                let step = format!("{}::{}", runbook.id, step.id.value);
                change.notes.push(format!("{step} ran only in some cases, and now always runs"));
            }
        }
        change.edit_runbook(&runbook, removals(cuts));
    }
    if !exists {
        change.notes.push(format!(
            "roles.json has no context {name}, so this takes the runbooks with cases and no context"
        ));
    } else {
        change.notes.push(format!("in roles.json, remove the context {name}, and give each permission by case one list of actions"));
    }
    Ok(change)
}
