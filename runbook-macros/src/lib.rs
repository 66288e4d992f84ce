//! The macros of `runbook-harness`. Use them from there.

#![warn(missing_docs)]

mod entry_point;
mod expand;
mod glob;
mod plain_test;
mod project;
mod shared_quotes;

use proc_macro::TokenStream;

/// Makes one test for each step, role, case and viewport of a runbook.
///
/// It goes on a module: `#[runbook("billing.issue-invoice")] mod issue_invoice {}`. The build fails
/// if the runbook is invalid, or if a sentence of one of its steps is checked by nothing.
///
/// After the id may follow `notes = ["…"]`, for text that is no claim,
/// `waive(S03 = "the reason")`, and `isolated`, which gives each step Preconditions of its own.
/// These go on the module's functions, or on a `use` of one from elsewhere:
///
/// | Attribute | The function |
/// |---|---|
/// | `#[covers("An e-mail goes to {address}.")]` | checks that text, wherever it stands |
/// | `#[step(S05)]` | runs that whole step |
/// | `#[preconditions]` | runs first in each pass, and may return a state for the others |
/// | `#[cleanup]` | runs last in each pass, whatever happened |
/// | `#[placeholder("40 hex digits")]` | says whether a value fits `<40 hex digits>` |
#[proc_macro_attribute]
pub fn runbook(arguments: TokenStream, module: TokenStream) -> TokenStream {
    expand::runbook(arguments.into(), module.into()).into()
}

/// Marks the one module whose functions serve every runbook of the target.
///
/// It may have `#[covers]`, `#[placeholder]`, `#[preconditions]` and `#[cleanup]` functions. A
/// function in a runbook's own module wins over a shared one. The build fails if no runbook of the
/// project has the text of a shared function.
#[proc_macro_attribute]
pub fn shared(arguments: TokenStream, module: TokenStream) -> TokenStream {
    expand::shared(arguments.into(), module.into()).into()
}

/// Takes every draft or active runbook whose id fits a glob, and that needs no code of its own:
/// `runbooks!("billing.*");`. A glob that starts with `!` leaves runbooks out.
///
/// A runbook that has a [`macro@runbook`] module is left to that. One added since the last build is
/// found when the tests start.
#[proc_macro]
pub fn runbooks(globs: TokenStream) -> TokenStream {
    glob::expand(globs.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The `main` of a test target that has `harness = false`.
///
/// `main!()` takes everything from the config; `main!(Harness::new().…)` adds settings in code.
#[proc_macro]
pub fn main(harness: TokenStream) -> TokenStream {
    entry_point::expand(harness.into()).into()
}

/// A plain test, sync or async, beside the runbooks. Write it `#[runbook_harness::test]`.
///
/// `#[test]` itself does nothing in a target that has `harness = false`, so [`main!`] refuses it.
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, function: TokenStream) -> TokenStream {
    plain_test::expand(arguments.into(), function.into())
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
