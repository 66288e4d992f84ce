//! The module with `#[shared]`, whose functions serve every runbook of the target.

use runbook_format::Project;
use runbook_format::script::{Code, Covers, Script};
use syn::{Error, Item};

use crate::functions::{self, Function, Parameter, Purpose};
use crate::validate;

/// The module with `#[shared]`.
pub struct SharedModule {
    /// Its marked functions.
    pub functions: Vec<Function>,
    /// What is wrong in the Rust.
    pub errors: Vec<Error>,
}

impl SharedModule {
    /// The error for each such module of a target that has several.
    pub const ONLY_ONE: &str = "a target has one `#[shared]` module; bring in a function from \
        elsewhere with a marked `use`";

    /// Takes our attributes off `items`.
    pub fn read(items: &mut [Item]) -> Self {
        let mut errors = Vec::new();
        let functions = functions::take(items, &mut errors);
        for (index, function) in functions.iter().enumerate() {
            check_fits_any_runbook(function, &mut errors);
            validate::check_not_repeated(function, &functions[..index], &mut errors);
        }
        Self { functions, errors }
    }

    /// The text that its `#[covers]` functions check.
    pub fn quotes(&self) -> Vec<Covers> {
        let mut covers = validate::code_of(&self.functions).covers;
        for one in &mut covers {
            one.is_shared = true;
        }
        covers
    }

    /// Adds an error for each function whose text no runbook has. Any runbook of the project
    /// counts, since several targets may have the module's file.
    pub fn check_used(&mut self, project: &Project) {
        // A listing that fails is reported where the runbooks are named.
        let Ok(files) = project.files() else { return };
        let (mut quotes, mut placeholders) = (Vec::new(), Vec::new());
        for function in &self.functions {
            match &function.purpose {
                Purpose::Covers(text, _) => quotes.push(text),
                Purpose::Placeholder(text) => placeholders.push(text),
                Purpose::Preconditions | Purpose::Cleanup | Purpose::Step(_) => {}
            }
        }
        let code = Code { covers: self.quotes(), ..Code::default() };
        let mut unused: Vec<usize> = (0..quotes.len()).collect();
        for file in &files {
            if unused.is_empty() && placeholders.is_empty() {
                return;
            }
            let runbook = project.read(file).runbook;
            placeholders.retain(|text| !runbook.source.contains(&format!("<{}>", text.value())));
            let unmatched = Script::new(&runbook, &code).unmatched_covers;
            unused.retain(|index| unmatched.contains(index));
        }
        for index in unused {
            let message =
                format!("no claim of any runbook has this text\n{}", validate::NOT_SEARCHED);
            self.errors.push(Error::new(quotes[index].span(), message));
        }
        for text in placeholders {
            self.errors
                .push(Error::new(text.span(), format!("no runbook has `<{}>`", text.value())));
        }
    }
}

/// Refuses what belongs to one runbook.
fn check_fits_any_runbook(function: &Function, errors: &mut Vec<Error>) {
    match &function.purpose {
        Purpose::Step(step) => {
            let message = "a `#[step]` function cannot be shared; move this function to that runbook's \
                 module";
            errors.push(Error::new(step.span(), message));
        }
        Purpose::Placeholder(text) => errors.extend(validate::refuse_built_in(text).err()),
        Purpose::Preconditions | Purpose::Cleanup | Purpose::Covers(..) => {}
    }
    for parameter in &function.parameters {
        match *parameter {
            Parameter::State { span, .. } => {
                let message = "a shared function takes no state, since each runbook has its own; use `pass.value()` or `pass.app()`";
                errors.push(Error::new(span, message));
            }
            Parameter::Case(span) => {
                let message = "a shared function takes no `Case`, since each runbook has its own; use `pass.case()`";
                errors.push(Error::new(span, message));
            }
            Parameter::Value(_) | Parameter::BlockText | Parameter::Block { .. } => {}
        }
    }
}
