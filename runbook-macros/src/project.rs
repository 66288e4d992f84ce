//! The project of the crate that is being built, and the tokens that embed its files.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use runbook_format::{Error, Project, RunbookId};

pub(crate) fn manifest_folder() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into()
}

pub(crate) fn load() -> Result<Project, Error> {
    Project::load(Project::find_root(&manifest_folder())?)
}

/// A `File` for the harness. Through `include_str!`, an edit of it rebuilds the tests.
pub(crate) fn embed(root: &Path, path: &str) -> TokenStream {
    let full = root.join(path).to_string_lossy().into_owned();
    quote!(::runbook_harness::__private::File { path: #path, text: ::core::include_str!(#full) })
}

/// The type that `main!` defines. Without `main!` the compiler reports it as missing, so its name
/// says what to do.
pub(crate) fn marker_type(span: Span) -> Ident {
    Ident::new("EndThisFileWithRunbookHarnessMain", span)
}

/// The constant of that type which says that a runbook has a module.
pub(crate) fn marker_constant(id: &RunbookId) -> Ident {
    let name = id.as_str().replace('.', "__").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format_ident!("module_for_{name}")
}
