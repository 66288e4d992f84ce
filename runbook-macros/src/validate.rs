//! Holds a module against its runbook, and finds every problem in one go.

use proc_macro2::Span;
use runbook_core::diagnostic::Diagnostic;
use runbook_core::spelling::suggest;
use runbook_format::script::{Code, Covers, Quote, Remedy, Script};
use runbook_format::{Checked, Runbook, StepId};
use syn::{Error, Ident, LitStr};

use crate::attribute::Arguments;
use crate::functions::{Function, Parameter, Purpose};

/// What is wrong with a runbook and `code`, each problem ready to print.
pub(crate) fn problems(checked: &Checked, code: &Code, waived: &[StepId]) -> (Vec<String>, Script) {
    let runbook = &checked.runbook;
    let script = Script::new(runbook, code);
    let mut problems: Vec<Diagnostic> = checked.problems.clone();
    if problems.is_empty() {
        problems.extend(runbook.nothing_to_run());
    }
    let faults = script.faults(|step| waived.contains(&runbook.steps[step].id.value));
    let mut all: Vec<(Diagnostic, Option<&Remedy>)> =
        problems.into_iter().map(|problem| (problem, None)).collect();
    all.extend(faults.into_iter().map(|fault| (fault.diagnostic.clone(), fault.remedy.as_ref())));
    all.sort_by_key(|(problem, _)| problem.span);
    let rendered = all.iter().map(|(problem, remedy)| match remedy {
        Some(remedy) => {
            format!("{}:\n\n{}\n", runbook.source.render(problem), remedy.function(&remedy.name()))
        }
        None => runbook.source.render(problem),
    });
    (rendered.collect(), script)
}

pub(crate) fn module(
    checked: &Checked,
    arguments: &Arguments,
    functions: &[Function],
    errors: &mut Vec<Error>,
) {
    let runbook = &checked.runbook;
    let mut code = Code::default();
    let (mut covers, mut notes, mut placeholders) = (Vec::new(), Vec::new(), Vec::new());
    let mut refuse = |span: Span, message: String| errors.push(Error::new(span, message));
    for Function { name, purpose, parameters } in functions {
        let again = match purpose {
            Purpose::Preconditions => std::mem::replace(&mut code.has_preconditions, true)
                .then(|| "#[preconditions]".into()),
            Purpose::Cleanup => {
                std::mem::replace(&mut code.has_cleanup, true).then(|| "#[cleanup]".into())
            }
            Purpose::Step(step) => {
                let id = StepId::new(&step.to_string());
                unknown_step(runbook, step)
                    .into_iter()
                    .for_each(|message| refuse(step.span(), message));
                let again = code.by_hand.contains(&id).then(|| format!("#[step({id})]"));
                code.by_hand.push(id);
                again
            }
            Purpose::Covers(text, quote) => {
                let takes_block =
                    parameters.iter().any(|parameter| matches!(parameter, Parameter::Block));
                code.covers.push(Covers { quote: quote.clone(), takes_block });
                covers.push(text);
                None
            }
            Purpose::Placeholder(text) => {
                unusable_placeholder(runbook, text)
                    .into_iter()
                    .for_each(|message| refuse(text.span(), message));
                let again = placeholders
                    .contains(&text.value())
                    .then(|| format!("#[placeholder({:?})]", text.value()));
                placeholders.push(text.value());
                again
            }
        };
        again.into_iter().for_each(|what: String| {
            refuse(name.span(), format!("the module has a `{what}` function already"))
        });
    }
    for parameter in functions.iter().flat_map(|function| &function.parameters) {
        match *parameter {
            Parameter::State(span) if !code.has_preconditions => {
                refuse(span, "this would be what `#[preconditions]` returns, but the module has no such function".into());
            }
            Parameter::Case(span) if runbook.front.cases.is_empty() => {
                refuse(span, format!("{} has no cases", runbook.id))
            }
            _ => {}
        }
    }
    for note in &arguments.notes {
        match Quote::new(&note.value()) {
            Ok(quote) => {
                code.notes.push(quote);
                notes.push(note);
            }
            Err(why) => refuse(note.span(), why),
        }
    }
    for waiver in &arguments.waivers {
        unknown_step(runbook, &waiver.step)
            .into_iter()
            .for_each(|message| refuse(waiver.step.span(), message));
    }

    let waived: Vec<StepId> =
        arguments.waivers.iter().map(|waiver| StepId::new(&waiver.step.to_string())).collect();
    let (problems, script) = problems(checked, &code, &waived);
    problems.into_iter().for_each(|problem| refuse(arguments.id.span(), problem));
    if !runbook.steps.is_empty() {
        let unmatched = script.unmatched_covers.iter().map(|&index| covers[index]);
        for text in unmatched.chain(script.unmatched_notes.iter().map(|&index| notes[index])) {
            let places = "notes, Preconditions, steps that a `#[step]` runs, and text that a longer quote takes";
            refuse(
                text.span(),
                format!(
                    "no claim of {} has this text\nit is not looked for in {places}",
                    runbook.source.path
                ),
            );
        }
    }
}

fn unknown_step(runbook: &Runbook, step: &Ident) -> Option<String> {
    let id = StepId::new(&step.to_string());
    let ids = runbook.steps.iter().map(|step| step.id.value.as_str());
    (!runbook.steps.is_empty() && runbook.step_index(&id).is_none()).then(|| {
        format!("{} has no step {step}; {}", runbook.source.path, suggest(id.as_str(), ids))
    })
}

fn unusable_placeholder(runbook: &Runbook, text: &LitStr) -> Option<String> {
    let name = text.value();
    if runbook_format::script::is_built_in(&name) {
        return Some(format!("`<{name}>` is built in"));
    }
    let written = format!("<{name}>");
    (!runbook.source.text.contains(&written))
        .then(|| format!("{} has no `{written}`", runbook.source.path))
}
