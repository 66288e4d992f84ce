//! `runbooks!`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use runbook_format::RunbookId;
use runbook_format::script::{Code, Script};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, LitStr, Token};

use crate::{project, validate};

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let written = Punctuated::<LitStr, Token![,]>::parse_terminated.parse2(input);
    let written = written.map_err(|error| {
        Error::new(error.span(), "expected a glob of ids, as in `runbooks!(\"billing.*\")`")
    })?;
    let span = written.first().map_or(Span::call_site(), LitStr::span);
    let globs: Vec<String> = written.iter().map(LitStr::value).collect();
    if !globs.is_empty() && globs.iter().all(|glob| glob.starts_with('!')) {
        return Err(Error::new(
            span,
            "this only leaves out, and so would test nothing; put `\"*\"` first",
        ));
    }
    let project = project::load().map_err(|error| Error::new(span, error))?;
    let marker = project::marker_type(span);
    let (mut files, mut build_errors) = (Vec::new(), Vec::new());
    // A `!` glob must match a runbook too, or it would silently outlive a rename.
    let named: Vec<String> =
        globs.iter().map(|glob| glob.trim_start_matches('!').to_owned()).collect();
    let selected = project.select(&named).map_err(|error| Error::new(span, error))?;
    let is_left_out = |id: &RunbookId| !id.is_taken_by(&[&globs[..], &["*".into()]].concat());
    for file in &selected {
        if globs.is_empty() || is_left_out(&file.id) {
            continue;
        }
        let checked = project.read(file);
        let is_named = globs.iter().any(|glob| glob == file.id.as_str());
        if checked.problems.is_empty() && !checked.runbook.runs_unasked() && !is_named {
            continue;
        }
        let script = Script::new(&checked.runbook, &Code::default());
        let problems = validate::problems(&checked, &script, &[]);
        if problems.is_empty() {
            let (id, file) = (file.id.as_str(), project::embed(&project.root, &file.path));
            files.push(quote!((#id, #file)));
            continue;
        }
        // These problems count only if no file of the crate has a module for this runbook, which a
        // macro cannot see. Such a module defines an inherent constant that hides this trait's.
        let constant = project::marker_constant(&file.id);
        let message = format!(
            "{}\n\nfunctions go in a module: #[runbook(\"{}\")] mod … {{ … }}",
            problems.join("\n\n"),
            file.id
        );
        build_errors.push(quote_spanned! {span=>
            #[allow(dead_code, non_upper_case_globals)]
            const _: () = {
                trait WithoutModule {
                    const #constant: bool = false;
                }
                impl WithoutModule for crate::#marker {}
                if !crate::#marker::#constant {
                    ::core::panic!("{}", #message)
                }
            };
        });
    }
    if files.is_empty() && build_errors.is_empty() && named == globs {
        return Err(Error::new(
            span,
            "no draft or active runbook fits, so this would test nothing",
        ));
    }
    Ok(quote! {
        #(#build_errors)*
        const _: crate::#marker = crate::#marker;
        ::runbook_harness::__private::inventory::submit! {
            ::runbook_harness::__private::Glob { globs: &[#(#globs),*], files: &[#(#files),*] }
        }
    })
}
