//! A module with `#[runbook(…)]`.

use proc_macro2::TokenStream;
use runbook_format::script::Covers;
use runbook_format::{Project, RunbookId};
use syn::{Error, Item};

use crate::attribute::Arguments;
use crate::functions::{self, Function};
use crate::validate::{self, Verdict};

/// A module with `#[runbook(…)]`, held against its runbook.
pub struct RunbookModule {
    /// Its marked functions.
    pub functions: Vec<Function>,
    /// `None` if the attribute names no runbook.
    pub attached: Option<Attached>,
    /// What is wrong in the Rust.
    pub errors: Vec<Error>,
}

/// The runbook that `#[runbook(…)]` names.
pub struct Attached {
    /// What the attribute says.
    pub arguments: Arguments,
    /// The runbook, and what is wrong in it.
    pub verdict: Verdict,
}

impl RunbookModule {
    /// Takes our attributes off `items`. `shared` are the quotes of the target's `#[shared]` module.
    pub fn read(
        project: Result<&Project, &runbook_format::Error>,
        arguments: TokenStream,
        items: &mut [Item],
        shared: &[Covers],
    ) -> Self {
        let mut errors = Vec::new();
        let functions = functions::take(items, &mut errors);
        let attached = attach(project, arguments, &functions, shared, &mut errors);
        Self { functions, attached: attached.map_err(|error| errors.push(error)).ok(), errors }
    }
}

fn attach(
    project: Result<&Project, &runbook_format::Error>,
    arguments: TokenStream,
    functions: &[Function],
    shared: &[Covers],
    errors: &mut Vec<Error>,
) -> syn::Result<Attached> {
    let arguments: Arguments = syn::parse2(arguments)?;
    let (id, span) = (RunbookId::new(&arguments.id.value()), arguments.id.span());
    let project = project.map_err(|error| Error::new(span, error))?;
    let file = project.file(&id).map_err(|error| Error::new(span, error))?;
    let checked = project.read(&file);
    let faults = validate::module(&checked, &arguments, functions, shared, errors);
    Ok(Attached { arguments, verdict: Verdict { file, checked, faults } })
}
