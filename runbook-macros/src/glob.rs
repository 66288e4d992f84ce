//! `runbooks!`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use runbook_source::Glob;
use syn::Error;

use crate::project;
use crate::shared_quotes::SharedQuotes;

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let glob = Glob::parse(input)?;
    let Glob { globs, span } = &glob;
    let project = project::load().map_err(|error| Error::new(*span, error))?;
    let (marker, shared) = (project::marker_type(*span), SharedQuotes::of_target());
    let (mut files, mut build_errors) = (Vec::new(), Vec::new());
    for verdict in glob.verdicts(&project, &shared.covers)? {
        let file = &verdict.file;
        if verdict.faults.is_empty() {
            let (id, file) =
                (file.id.as_str(), project::embed_runbook(&project.root, &verdict.checked.runbook));
            files.push(quote!((#id, #file)));
            continue;
        }
        // These problems count only if no file of the crate has a module for this runbook, which a
        // macro cannot see. Such a module defines an inherent constant that hides this trait's.
        let constant = project::marker_constant(&file.id);
        let message = format!(
            "{}\n\nfunctions go in a module: #[runbook(\"{}\")] mod … {{ … }}",
            verdict.messages().join("\n\n"),
            file.id
        );
        build_errors.push(quote_spanned! {*span=>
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
    let needs_shared = shared.requirement(*span);
    Ok(quote! {
        #(#build_errors)*
        #needs_shared
        const _: crate::#marker = crate::#marker;
        ::runbook_harness::__private::inventory::submit! {
            ::runbook_harness::__private::Glob { globs: &[#(#globs),*], files: &[#(#files),*] }
        }
    })
}
