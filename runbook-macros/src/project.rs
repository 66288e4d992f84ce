//! The project of the crate that is being built, and the tokens that embed its files.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use runbook_format::{Error, Project, Runbook, RunbookId};

pub(crate) fn manifest_folder() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into()
}

/// The root file of the target that is being built.
pub(crate) fn root_file() -> Option<PathBuf> {
    let is_source =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "rs") && path.is_file();
    if let Some(file) = std::env::args_os().map(PathBuf::from).find(is_source) {
        return Some(file);
    }
    // An editor runs macros outside the compiler, but sets Cargo's variables.
    let (tests, name) = (manifest_folder().join("tests"), std::env::var("CARGO_CRATE_NAME").ok()?);
    let names = [name.replace('_', "-"), name];
    let usual = names.iter().flat_map(|name| [format!("{name}.rs"), format!("{name}/main.rs")]);
    let found = usual.map(|file| tests.join(file)).find(is_source);
    found.or_else(|| proc_macro::Span::call_site().local_file())
}

pub(crate) fn load() -> Result<Project, Error> {
    Project::load(Project::find_root(&manifest_folder())?)
}

/// A `File` for the harness. Through `include_str!`, an edit of it rebuilds the tests.
pub(crate) fn embed(root: &Path, path: &str) -> TokenStream {
    embed_with(root, path, &[])
}

/// The same for a runbook, with the files that it includes.
pub(crate) fn embed_runbook(root: &Path, runbook: &Runbook) -> TokenStream {
    let source = &runbook.source;
    let included: Vec<_> = source.included().iter().map(|file| embed(root, &file.path)).collect();
    embed_with(root, &source.path, &included)
}

fn embed_with(root: &Path, path: &str, included: &[TokenStream]) -> TokenStream {
    let full = root.join(path).to_string_lossy().into_owned();
    quote! {
        ::runbook_harness::__private::File {
            path: #path,
            text: ::core::include_str!(#full),
            included: &[#(#included),*],
        }
    }
}

/// The type that `main!` defines. Without `main!` the compiler reports it as missing, so its name
/// says what to do.
pub(crate) fn marker_type(span: Span) -> Ident {
    Ident::new("EndThisFileWithRunbookHarnessMain", span)
}

/// The constant of that type which says that the `#[shared]` module is built. Its name, too, says
/// what is wrong where it is missing.
pub(crate) fn shared_constant(span: Span) -> Ident {
    Ident::new("the_shared_module_must_be_built", span)
}

/// The constant of that type which says that a runbook has a module.
pub(crate) fn marker_constant(id: &RunbookId) -> Ident {
    let name = id.as_str().replace('.', "__").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format_ident!("module_for_{name}")
}
