//! Checks a module against its runbook, and finds every problem in one go.

use runbook_core::spelling::suggest;
use runbook_format::script::{Code, Covers, Fault, Quote, Script};
use runbook_format::{Checked, Runbook, RunbookFile, StepId};
use syn::{Error, Ident, LitStr};

use crate::attribute::Arguments;
use crate::functions::{Function, Parameter, Purpose};

/// Why a quote may not be found, though its text stands in the runbook.
pub(crate) const NOT_SEARCHED: &str = "notes, Preconditions, ui steps that a `#[step]` runs, and text that a longer quote matches \
     are not searched";

/// A runbook that a test takes, held against the code behind it.
pub struct Verdict {
    /// Where the runbook stands.
    pub file: RunbookFile,
    /// The runbook, with the problems of its format.
    pub checked: Checked,
    /// All that fails the build, those problems too, in the order of the file.
    pub faults: Vec<Fault>,
}

impl Verdict {
    /// Each fault ready to print, with the function that would mend it.
    pub fn messages(&self) -> Vec<String> {
        let mut messages = Vec::new();
        for fault in &self.faults {
            let mut message = self.checked.runbook.source.render(&fault.diagnostic);
            if let Some(remedy) = &fault.remedy {
                message += &format!(":\n\n{}\n", remedy.function(&remedy.name()));
            }
            messages.push(message);
        }
        messages
    }
}

/// What is wrong in a runbook, given the code with which `script` was read.
pub(crate) fn faults(checked: &Checked, script: &Script, waived: &[StepId]) -> Vec<Fault> {
    let runbook = &checked.runbook;
    let mut faults: Vec<Fault> = checked.problems.iter().cloned().map(Fault::from).collect();
    if faults.is_empty()
        && let Some(problem) = runbook.nothing_to_run()
    {
        faults.push(problem.into());
    }
    for fault in script.faults(|step| waived.contains(&runbook.steps[step].id.value)) {
        faults.push(fault.clone());
    }
    faults.sort_by_key(|fault| fault.diagnostic.span);
    faults
}

/// Adds an error for each rule that a module breaks, and gives what is wrong in its runbook.
pub(crate) fn module(
    checked: &Checked,
    arguments: &Arguments,
    functions: &[Function],
    shared: &[Covers],
    errors: &mut Vec<Error>,
) -> Vec<Fault> {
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

    code.covers.extend_from_slice(shared);
    let script = Script::new(runbook, &code);
    check_quotes_are_found(runbook, &script, functions, &notes, errors);
    faults(checked, &script, &waived)
}

fn step_id(step: &Ident) -> StepId {
    StepId::new(&step.to_string())
}

/// What the script needs to know of a module's functions.
pub(crate) fn code_of(functions: &[Function]) -> Code {
    let mut code = Code::default();
    for function in functions {
        match &function.purpose {
            Purpose::Preconditions => code.has_preconditions = true,
            Purpose::Cleanup => code.has_cleanup = true,
            Purpose::Step(step) => code.by_hand.push(step_id(step)),
            Purpose::Covers(_, quote) => {
                let (quote, block) = (quote.clone(), function.block_as());
                code.covers.push(Covers { quote, block, is_shared: false });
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
    let written = format!("<{}>", text.value());
    if let Err(error) = refuse_built_in(text) {
        errors.push(error);
    } else if !runbook.source.contains(&written) {
        errors.push(Error::new(text.span(), format!("{} has no `{written}`", runbook.source.path)));
    }
}

pub(crate) fn refuse_built_in(placeholder: &LitStr) -> syn::Result<()> {
    let name = placeholder.value();
    if runbook_format::pattern::is_built_in(&name) {
        return Err(Error::new(placeholder.span(), format!("`<{name}>` is built in")));
    }
    Ok(())
}

pub(crate) fn check_not_repeated(
    function: &Function,
    earlier: &[Function],
    errors: &mut Vec<Error>,
) {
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
        Parameter::State { span, .. } if !code.has_preconditions => {
            let message = "this parameter takes the state that a `#[preconditions]` function returns, but \
                 the module has none; add one, or remove the parameter";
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
    let message = format!("no claim of {} has this text\n{NOT_SEARCHED}", runbook.source.path);
    for &index in &script.unmatched_covers {
        // The shared quotes come after these, and need not be in each runbook.
        if let Some(text) = covers.get(index) {
            errors.push(Error::new(text.span(), &message));
        }
    }
    for &index in &script.unmatched_notes {
        errors.push(Error::new(notes[index].span(), &message));
    }
}
