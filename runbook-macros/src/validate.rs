//! Checks a module against its runbook, and finds every problem in one go.

use runbook_core::diagnostic::Diagnostic;
use runbook_core::spelling::suggest;
use runbook_format::script::{Code, Covers, Quote, Remedy, Script};
use runbook_format::{Checked, Runbook, StepId};
use syn::{Error, Ident, LitStr};

use crate::attribute::Arguments;
use crate::functions::{Function, Parameter, Purpose};

/// What is wrong with a runbook and the code behind it, each problem ready to print.
pub(crate) fn problems(checked: &Checked, script: &Script, waived: &[StepId]) -> Vec<String> {
    let runbook = &checked.runbook;
    let mut problems: Vec<(Diagnostic, Option<&Remedy>)> = Vec::new();
    for problem in &checked.problems {
        problems.push((problem.clone(), None));
    }
    if problems.is_empty()
        && let Some(problem) = runbook.nothing_to_run()
    {
        problems.push((problem, None));
    }
    for fault in script.faults(|step| waived.contains(&runbook.steps[step].id.value)) {
        problems.push((fault.diagnostic.clone(), fault.remedy.as_ref()));
    }
    problems.sort_by_key(|(problem, _)| problem.span);

    let mut messages = Vec::new();
    for (problem, remedy) in problems {
        let mut message = runbook.source.render(&problem);
        if let Some(remedy) = remedy {
            message += &format!(":\n\n{}\n", remedy.function(&remedy.name()));
        }
        messages.push(message);
    }
    messages
}

/// Adds an error for each rule that a module breaks.
pub(crate) fn module(
    checked: &Checked,
    arguments: &Arguments,
    functions: &[Function],
    errors: &mut Vec<Error>,
) {
    let runbook = &checked.runbook;
    for (index, function) in functions.iter().enumerate() {
        match &function.purpose {
            Purpose::Step(step) => check_step_exists(runbook, step, errors),
            Purpose::Placeholder(text) => check_placeholder(runbook, text, errors),
            Purpose::Preconditions | Purpose::Cleanup | Purpose::Covers(..) => {}
        }
        check_not_repeated(function, &functions[..index], errors);
    }
    let mut code = code_of(functions);
    for function in functions {
        for parameter in &function.parameters {
            check_parameter(runbook, &code, parameter, errors);
        }
    }
    let notes = add_notes(&mut code, &arguments.notes, errors);
    let mut waived = Vec::new();
    for waiver in &arguments.waivers {
        check_step_exists(runbook, &waiver.step, errors);
        waived.push(step_id(&waiver.step));
    }

    let script = Script::new(runbook, &code);
    for problem in problems(checked, &script, &waived) {
        errors.push(Error::new(arguments.id.span(), problem));
    }
    check_quotes_are_found(runbook, &script, functions, &notes, errors);
}

fn step_id(step: &Ident) -> StepId {
    StepId::new(&step.to_string())
}

/// What the script needs to know of a module's functions.
fn code_of(functions: &[Function]) -> Code {
    let mut code = Code::default();
    for function in functions {
        match &function.purpose {
            Purpose::Preconditions => code.has_preconditions = true,
            Purpose::Cleanup => code.has_cleanup = true,
            Purpose::Step(step) => code.by_hand.push(step_id(step)),
            Purpose::Covers(_, quote) => {
                code.covers
                    .push(Covers { quote: quote.clone(), takes_block: function.takes_block() });
            }
            Purpose::Placeholder(_) => {}
        }
    }
    code
}

/// Gives the notes that are valid, in the order of `code.notes`.
fn add_notes<'n>(code: &mut Code, notes: &'n [LitStr], errors: &mut Vec<Error>) -> Vec<&'n LitStr> {
    let mut added = Vec::new();
    for note in notes {
        match Quote::new(&note.value()) {
            Ok(quote) => {
                code.notes.push(quote);
                added.push(note);
            }
            Err(why) => errors.push(Error::new(note.span(), why)),
        }
    }
    added
}

fn check_step_exists(runbook: &Runbook, step: &Ident, errors: &mut Vec<Error>) {
    let id = step_id(step);
    // A runbook without steps has an error of its own.
    if runbook.steps.is_empty() || runbook.step_index(&id).is_some() {
        return;
    }
    let ids = runbook.steps.iter().map(|step| step.id.value.as_str());
    let message =
        format!("{} has no step {step}; {}", runbook.source.path, suggest(id.as_str(), ids));
    errors.push(Error::new(step.span(), message));
}

fn check_placeholder(runbook: &Runbook, text: &LitStr, errors: &mut Vec<Error>) {
    let name = text.value();
    let written = format!("<{name}>");
    if runbook_format::pattern::is_built_in(&name) {
        errors.push(Error::new(text.span(), format!("`{written}` is built in")));
    } else if !runbook.source.text.contains(&written) {
        errors.push(Error::new(text.span(), format!("{} has no `{written}`", runbook.source.path)));
    }
}

fn check_not_repeated(function: &Function, earlier: &[Function], errors: &mut Vec<Error>) {
    let Some(attribute) = unique_attribute(&function.purpose) else { return };
    if earlier.iter().any(|other| unique_attribute(&other.purpose).as_ref() == Some(&attribute)) {
        let message = format!("the module has a `{attribute}` function already");
        errors.push(Error::new(function.name.span(), message));
    }
}

/// The attribute as it is written, if only one function of a module may have it.
fn unique_attribute(purpose: &Purpose) -> Option<String> {
    match purpose {
        Purpose::Preconditions => Some("#[preconditions]".into()),
        Purpose::Cleanup => Some("#[cleanup]".into()),
        Purpose::Step(step) => Some(format!("#[step({})]", step_id(step))),
        Purpose::Placeholder(text) => Some(format!("#[placeholder({:?})]", text.value())),
        Purpose::Covers(..) => None,
    }
}

fn check_parameter(runbook: &Runbook, code: &Code, parameter: &Parameter, errors: &mut Vec<Error>) {
    match *parameter {
        Parameter::State(span) if !code.has_preconditions => {
            let message = "this would be what `#[preconditions]` returns, but the module has no such function";
            errors.push(Error::new(span, message));
        }
        Parameter::Case(span) if runbook.front.cases.is_empty() => {
            errors.push(Error::new(span, format!("{} has no cases", runbook.id)));
        }
        _ => {}
    }
}

/// Each `#[covers]` and each note must quote a claim of the runbook.
fn check_quotes_are_found(
    runbook: &Runbook,
    script: &Script,
    functions: &[Function],
    notes: &[&LitStr],
    errors: &mut Vec<Error>,
) {
    if runbook.steps.is_empty() {
        return;
    }
    let mut covers = Vec::new();
    for function in functions {
        if let Purpose::Covers(text, _) = &function.purpose {
            covers.push(text);
        }
    }
    let message = format!(
        "no claim of {} has this text\nit is not looked for in notes, Preconditions, \
         steps that a `#[step]` runs, and text that a longer quote takes",
        runbook.source.path
    );
    for &index in &script.unmatched_covers {
        errors.push(Error::new(covers[index].span(), &message));
    }
    for &index in &script.unmatched_notes {
        errors.push(Error::new(notes[index].span(), &message));
    }
}
