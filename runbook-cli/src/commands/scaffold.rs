//! `scaffold`: prints a runbook's module, with a function for each claim that needs one.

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
    let faults = faults_of(&runbook);
    if let Some(problem) = runbook.nothing_to_run() {
        output::warning(runbook.source.render(&problem));
    }
    let module = module(&runbook, &functions(&runbook, &faults));
    if global.json {
        output::json(&json!({ "id": runbook.id, "module": module }));
    } else {
        say!("{module}");
    }
    // No function mends these: the Markdown has to change.
    let in_markdown: Vec<_> = faults.iter().filter(|fault| fault.remedy.is_none()).collect();
    for fault in &in_markdown {
        output::error(runbook.source.render(&fault.diagnostic));
    }
    Ok(Exit::from_success(in_markdown.is_empty()))
}

/// The steps that need a `#[step]` function come last. Their text needs no further function.
fn faults_of(runbook: &Runbook) -> Vec<Fault> {
    let (mut by_hand, mut of_steps) = (Vec::new(), Vec::new());
    for fault in Script::new(runbook, &Code::default()).faults(|_| false) {
        if let Some(Remedy::Step(id)) = &fault.remedy {
            by_hand.push(id.clone());
            of_steps.push(fault.clone());
        }
    }
    let script = Script::new(runbook, &Code { by_hand, ..Code::default() });
    script.faults(|_| false).into_iter().cloned().chain(of_steps).collect()
}

/// The source of a function for each distinct remedy, each under a name of its own.
fn functions(runbook: &Runbook, faults: &[Fault]) -> Vec<String> {
    let (mut remedies, mut names, mut functions) = (HashSet::new(), HashSet::new(), Vec::new());
    for fault in faults {
        let Some(remedy) = &fault.remedy else { continue };
        if !remedies.insert(remedy.key()) {
            continue;
        }
        let (mut name, mut number) = (remedy.name(), 1);
        while !names.insert(name.clone()) {
            number += 1;
            name = format!("{}_{number}", remedy.name());
        }
        let mut function = String::new();
        if matches!(remedy, Remedy::Covers(_))
            && let Some(step) = step_at(runbook, fault)
        {
            let is_before = step.expected_label.is_some_and(|label| fault.diagnostic.span < label);
            let when = if is_before { "before the request" } else { "after the response" };
            function += &format!("// {}, {when}.\n", step.id.value);
        }
        function += &remedy.function(&name);
        functions.push(function);
    }
    functions
}

fn module(runbook: &Runbook, functions: &[String]) -> String {
    let (mut hints, mut body) = (String::new(), String::new());
    if !functions.is_empty() {
        hints += "// For text that only comments, add `notes = [\"…\"]` after the id, and drop its function.\n";
        body += "\n    use super::*;\n";
    }
    for function in functions {
        body += &format!("\n    {}\n", function.replace('\n', "\n    "));
    }
    if runbook.source.text.lines().filter(|line| line.starts_with("Given:")).count() > 1 {
        hints += "// If each step builds its own data, add `isolated` after the id.\n";
    }
    let mut name = runbook.id.as_str().replace(['.', '-'], "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    format!("{hints}#[runbook(\"{}\")]\nmod {name} {{{body}}}", runbook.id)
}

fn step_at<'r>(runbook: &'r Runbook, fault: &Fault) -> Option<&'r Step> {
    // An included file has no steps, and its spans lie past the runbook's own text.
    let at = Some(fault.diagnostic.span.start).filter(|&at| at <= runbook.source.text.len())?;
    runbook.steps.iter().rfind(|step| step.id.span.start <= at)
}
