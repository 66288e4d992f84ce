use std::collections::HashSet;

use runbook_format::Runbook;
use runbook_format::script::{Code, Fault, Remedy, Script};
use runbook_format::syntax::Step;
use serde_json::json;

use super::valid_runbook;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The runbook's id or path
    id: String,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let Some(runbook) = valid_runbook(&project, &arguments.id)? else { return Ok(Exit::Findings) };
    // The text of a step that is run by hand needs no further function.
    let plain = Script::new(&runbook, &Code::default());
    let mut faults = plain.faults(|_| false);
    faults.retain(|fault| matches!(fault.remedy, Some(Remedy::Step(_))));
    let by_hand = faults
        .iter()
        .filter_map(|fault| step_at(&runbook, fault))
        .map(|step| step.id.value.clone());
    let script = Script::new(&runbook, &Code { by_hand: by_hand.collect(), ..Code::default() });
    faults.splice(..0, script.faults(|_| false));

    let (mut seen, mut names, mut functions) = (HashSet::new(), HashSet::new(), Vec::new());
    for fault in &faults {
        let Some(remedy) = fault.remedy.as_ref().filter(|remedy| seen.insert(remedy.key())) else {
            continue;
        };
        let numbered = (2..).map(|number| format!("{}_{number}", remedy.name()));
        let name =
            [remedy.name()].into_iter().chain(numbered).find(|name| names.insert(name.clone()));
        let comment =
            step_at(&runbook, fault).filter(|_| matches!(remedy, Remedy::Covers(_))).map(|step| {
                let before = step.expected_label.is_some_and(|label| fault.diagnostic.span < label);
                format!(
                    "// {}, {}.\n",
                    step.id.value,
                    if before { "before the request" } else { "after the response" }
                )
            });
        let function = comment.unwrap_or_default() + &remedy.function(&name.unwrap_or_default());
        functions.push(format!("\n\n    {}", function.replace('\n', "\n    ")));
    }
    let name = runbook.id.as_str().replace(['.', '-'], "_");
    let underscore = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    let body = if functions.is_empty() {
        String::new()
    } else {
        format!("\n    use super::*;{}\n", functions.concat())
    };
    let hint = if functions.is_empty() {
        ""
    } else {
        "// For text that only comments, add `notes = [\"…\"]` after the id, and drop its function.\n"
    };
    let givens = runbook.source.text.lines().filter(|line| line.starts_with("Given:")).count();
    let isolated = if givens > 1 {
        "// If each step builds its own data, add `isolated` after the id.\n"
    } else {
        ""
    };
    runbook
        .nothing_to_run()
        .into_iter()
        .for_each(|why| output::warning(runbook.source.render(&why)));
    let module = format!(
        "{hint}{isolated}#[runbook(\"{}\")]\nmod {underscore}{name} {{{body}}}",
        runbook.id
    );
    if global.json {
        output::json(&json!({ "id": runbook.id, "module": module }));
    } else {
        say!("{module}");
    }
    let in_markdown: Vec<_> = faults.iter().filter(|fault| fault.remedy.is_none()).collect();
    in_markdown.iter().for_each(|fault| output::error(runbook.source.render(&fault.diagnostic)));
    Ok(Exit::from_success(in_markdown.is_empty()))
}

fn step_at<'r>(runbook: &'r Runbook, fault: &Fault) -> Option<&'r Step> {
    runbook.steps.iter().rfind(|step| step.id.span.start <= fault.diagnostic.span.start)
}
