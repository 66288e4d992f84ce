//! `#[runbook_harness::test]`, and the search for `#[test]` functions that would never run.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::{Error, ItemFn, LitStr};

/// Modules nested deeper, through files, are taken for a loop of `#[path]`.
const MAX_DEPTH: usize = 32;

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
            "only libtest knows this; put the test in a target of its own",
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
    search_file(file, file.parent().unwrap_or(Path::new("")), 0, &mut errors);
    errors
}

/// `folder` is where the files of its modules stand.
fn search_file(file: &Path, folder: &Path, depth: usize, errors: &mut Vec<String>) {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    // The compiler reports a file that is missing or has a bracket open.
    if depth < MAX_DEPTH
        && let Ok(tokens) = text.trim_start_matches('\u{feff}').parse()
    {
        search(tokens, file, folder, depth, errors);
    }
}

fn search(tokens: TokenStream, file: &Path, folder: &Path, depth: usize, errors: &mut Vec<String>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut path_attribute = None;
    for at in 0..tokens.len() {
        match &tokens[at..] {
            [TokenTree::Punct(hash), TokenTree::Group(group), rest @ ..]
                if hash.as_char() == '#' && group.delimiter() == Delimiter::Bracket =>
            {
                let inside: Vec<TokenTree> = group.stream().into_iter().collect();
                let path: String = inside
                    .iter()
                    .take_while(|token| !matches!(token, TokenTree::Group(_)))
                    .map(ToString::to_string)
                    .collect();
                let is_test =
                    matches!(path.rsplit("::").next(), Some("test" | "rstest" | "test_case"));
                if is_test && !path.contains("runbook_harness") {
                    let name = rest
                        .iter()
                        .skip_while(|token| token.to_string() != "fn")
                        .nth(1)
                        .map(ToString::to_string);
                    errors.push(format!(
                        "`{}` in {} would never run: `#[{path}]` does nothing under `harness = false`; \
                         write `#[runbook_harness::test]`, or move it to a target of its own",
                        name.unwrap_or_default(),
                        file.display(),
                    ));
                } else if path.starts_with("path=")
                    && let Some(value) = inside.last()
                {
                    path_attribute =
                        syn::parse2::<LitStr>(value.clone().into()).ok().map(|text| text.value());
                }
            }
            [TokenTree::Ident(keyword), TokenTree::Ident(name), next, ..] if keyword == "mod" => {
                let inner = folder.join(name.to_string());
                match (next, path_attribute.take()) {
                    (TokenTree::Group(content), _) => {
                        search(content.stream(), file, &inner, depth, errors)
                    }
                    (_, Some(path)) => {
                        let module_file = file.with_file_name(path);
                        search_file(
                            &module_file,
                            module_file.parent().unwrap_or(folder),
                            depth + 1,
                            errors,
                        );
                    }
                    (_, None) => {
                        for module_file in [inner.with_extension("rs"), inner.join("mod.rs")] {
                            search_file(&module_file, &inner, depth + 1, errors);
                        }
                    }
                }
            }
            // Such as `proptest! { #[test] … }`.
            [TokenTree::Punct(bang), TokenTree::Group(content), ..] if bang.as_char() == '!' => {
                search(content.stream(), file, folder, depth, errors);
            }
            _ => {}
        }
    }
}
