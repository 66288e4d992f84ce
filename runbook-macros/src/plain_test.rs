//! `#[runbook_harness::test]`, and the search for `#[test]` functions that would never run.

use std::path::Path;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use runbook_source::{LibtestTest, Target};
use syn::{Error, ItemFn};

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    if !arguments.is_empty() {
        return Err(Error::new_spanned(arguments, "this attribute takes no arguments"));
    }
    let function: ItemFn = syn::parse2(item)?;
    let needs_libtest = |attribute: &&syn::Attribute| {
        ["ignore", "should_panic"].iter().any(|name| attribute.path().is_ident(name))
    };
    if let Some(attribute) = function.attrs.iter().find(needs_libtest) {
        return Err(Error::new_spanned(
            attribute,
            "only libtest supports this attribute; put the test in a target of its own",
        ));
    }
    let name = &function.sig.ident;
    let marker = crate::project::marker_type(name.span());
    let call = quote_spanned!(name.span()=> |__wait| __wait.finish(#name()));
    Ok(quote! {
        #function
        const _: crate::#marker = crate::#marker;
        ::runbook_harness::__private::inventory::submit! {
            ::runbook_harness::__private::PlainTest {
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                function: #call,
            }
        }
    })
}

/// An error for each of libtest's tests in the crate whose root is `file`.
pub(crate) fn find_libtest_tests(file: &Path) -> Vec<String> {
    let mut errors = Vec::new();
    for LibtestTest { file, name, attribute } in Target::read(file).libtest_tests {
        errors.push(format!(
            "`{name}` in {} would never run: `#[{attribute}]` does nothing under `harness = false`; \
             write `#[runbook_harness::test]`, or move it to a target of its own",
            file.display(),
        ));
    }
    errors
}
