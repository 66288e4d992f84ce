use std::collections::HashSet;

use runbook_format::script::{Code, Remedy, Script};
use serde_json::json;

use super::valid_runbook;
use crate::{Exit, Global, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The runbook's id or path
    id: String,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let Some(runbook) = valid_runbook(&project, &arguments.id)? else { return Ok(Exit::Findings) };
    let remedies = |code: &Code| -> Vec<Remedy> {
        Script::new(&runbook, code)
            .faults(|_| false)
            .into_iter()
            .filter_map(|fault| fault.remedy.clone())
            .collect()
    };
    // The text of a step that is run by hand needs no further function.
    let mut all = remedies(&Code::default());
    all.retain(|remedy| matches!(remedy, Remedy::Step(_)));
    let by_hand = all
        .iter()
        .filter_map(|remedy| if let Remedy::Step(id) = remedy { Some(id.clone()) } else { None });
    let code = Code { by_hand: by_hand.collect(), ..Code::default() };
    all.splice(..0, remedies(&code));

    let (mut seen, mut names, mut functions) = (HashSet::new(), HashSet::new(), Vec::new());
    for remedy in all.iter().filter(|remedy| seen.insert(remedy.key())) {
        let numbered = (2..).map(|number| format!("{}_{number}", remedy.name()));
        let name =
            [remedy.name()].into_iter().chain(numbered).find(|name| names.insert(name.clone()));
        functions.push(format!(
            "\n\n    {}",
            remedy.function(&name.unwrap_or_default()).replace('\n', "\n    ")
        ));
    }
    let name = runbook.id.as_str().replace(['.', '-'], "_");
    let underscore = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    let body = if functions.is_empty() {
        String::new()
    } else {
        format!("\n    use super::*;{}\n", functions.concat())
    };
    let module = format!("#[runbook(\"{}\")]\nmod {underscore}{name} {{{body}}}", runbook.id);
    if global.json {
        output::json(&json!({ "id": runbook.id, "module": module }));
    } else {
        say!("{module}");
    }
    let script = Script::new(&runbook, &code);
    let in_markdown: Vec<_> =
        script.faults(|_| false).into_iter().filter(|fault| fault.remedy.is_none()).collect();
    in_markdown.iter().for_each(|fault| output::error(runbook.source.render(&fault.diagnostic)));
    Ok(Exit::unless(in_markdown.is_empty()))
}
