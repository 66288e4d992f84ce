//! `main!`.

use std::path::Path;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use runbook_format::{CONFIG_PATH, Error, Project};

use crate::{plain_test, project};

pub(crate) fn expand(harness: TokenStream) -> TokenStream {
    let harness =
        if harness.is_empty() { quote!(::runbook_harness::Harness::new()) } else { harness };
    let root_file = proc_macro::Span::call_site().local_file();
    let mut errors = root_file.as_deref().map(plain_test::find_libtest_tests).unwrap_or_default();
    let body = match target(root_file.as_deref()) {
        Ok(target) => {
            quote!(static TARGET: ::runbook_harness::__private::Target = #target; ::runbook_harness::__private::main(&TARGET, || #harness))
        }
        Err(error) => {
            errors.push(error.to_string());
            quote!(let _ = #harness; ::std::process::ExitCode::FAILURE)
        }
    };
    let name = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let name = root_file.as_deref().and_then(target_name).unwrap_or(name);
    // The `#[test]` below is compiled only if `harness = false` is missing, and then fails the build.
    let harness_message = format!(
        "this target needs `harness = false`, or its runbooks never run. Add to Cargo.toml:\n\n[[test]]\nname = \"{name}\"\nharness = false\n"
    );
    let marker = project::marker_type(Span::call_site());
    quote! {
        #(::core::compile_error!(#errors);)*

        #[allow(dead_code)]
        struct #marker;
        // Anywhere but at the top of the crate, this `main` would never be called.
        const _: crate::#marker = #marker;

        #[::core::prelude::v1::test]
        fn harness_is_false() {
            const _: () = ::core::panic!("{}", #harness_message);
        }

        #[allow(dead_code)]
        fn main() -> ::std::process::ExitCode { #body }
    }
}

/// The name of the target whose root is `file`, which may have `-` where the crate's has `_`.
fn target_name(file: &Path) -> Option<String> {
    let crate_name = std::env::var("CARGO_CRATE_NAME").ok()?;
    let names = [file.file_stem(), file.parent().and_then(Path::file_name)];
    names
        .into_iter()
        .flatten()
        .map(|name| name.to_string_lossy().into_owned())
        .find(|name| name.replace('-', "_") == crate_name)
}

fn target(root_file: Option<&Path>) -> Result<TokenStream, Error> {
    if Project::find_root(&project::manifest_folder()).is_err() {
        return Ok(target_tokens(root_file, 0, Vec::new()));
    }
    let project = project::load()?;
    project.check_settings()?;
    let levels_up =
        project::manifest_folder().ancestors().take_while(|folder| *folder != project.root).count();
    let paths = [Some(CONFIG_PATH.to_owned()), project.registry_path()];
    let files = paths.iter().flatten().map(|path| project::embed(&project.root, path));
    Ok(target_tokens(root_file, levels_up, files.collect()))
}

/// The features of the crate that is being built. Cargo passes them only as compiler arguments.
fn features() -> Vec<String> {
    let mut features = Vec::new();
    for argument in std::env::args_os() {
        if let Some(quoted) = argument.to_str().and_then(|text| text.strip_prefix("feature=")) {
            features.push(quoted.trim_matches('"').to_owned());
        }
    }
    features.retain(|name| name != "default");
    features
}

fn target_tokens(
    root_file: Option<&Path>,
    levels_up: usize,
    files: Vec<TokenStream>,
) -> TokenStream {
    // The arguments with which `cargo test` runs this target again.
    let mut selector = Vec::new();
    if let Some(name) = root_file.and_then(target_name) {
        selector.extend(["--test".to_owned(), name]);
    }
    let features = features();
    if !features.is_empty() {
        selector.extend(["--features".to_owned(), features.join(",")]);
    }
    quote! {
        ::runbook_harness::__private::Target {
            package: ::core::env!("CARGO_PKG_NAME"),
            selector: &[#(#selector),*],
            manifest_folder: ::core::env!("CARGO_MANIFEST_DIR"),
            levels_up: #levels_up,
            files: &[#(#files),*],
        }
    }
}
