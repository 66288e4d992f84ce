//! `#[runbook]`. The output does not grow with the cells: the harness plans them as it starts.

use std::path::{Path, PathBuf};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use runbook_format::{Case, Checked, RunbookFile, RunbookId};
use syn::{Error, Item, ItemMod};

use crate::attribute::Arguments;
use crate::functions::{self, Function, Parameter, Purpose};
use crate::{project, validate};

pub(crate) fn runbook(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut module = match syn::parse2::<ItemMod>(item.clone()) {
        Ok(module) if module.content.is_some() => module,
        Ok(module) => {
            return error_and_item(
                &module,
                "the module's content must stand here, in braces",
                &item,
            );
        }
        // While its content is being typed, the compiler's own message is the better one.
        Err(error) if item.clone().into_iter().any(|token| token.to_string() == "mod") => {
            return error.into_compile_error();
        }
        Err(_) => {
            return error_and_item(&item, "`#[runbook]` goes on a module: `mod name {}`", &item);
        }
    };
    let mut errors = Vec::new();
    let Some((_, items)) = &mut module.content else { return item };
    let functions = functions::take(items, &mut errors);
    let mut added = TokenStream::new();
    match read_runbook(arguments) {
        Ok(AttachedRunbook { arguments, root, file, checked }) => {
            validate::module(&checked, &arguments, &functions, &mut errors);
            added.extend(case_enum(&checked.runbook.front.cases));
            added.extend(marker(&file.id, arguments.id.span()));
            if errors.is_empty() {
                added.extend(registration(&root, &file, &arguments, &functions));
            }
        }
        Err(error) => errors.push(error),
    }
    items.push(Item::Verbatim(added));
    // The module still comes out, so that one mistake gives one error.
    let unused = if errors.is_empty() { quote!() } else { quote!(#[allow(unused)]) };
    let errors = errors.into_iter().map(Error::into_compile_error);
    quote!(#unused #module #(#errors)*)
}

fn error_and_item(at: &impl ToTokens, message: &str, item: &TokenStream) -> TokenStream {
    let error = Error::new_spanned(at, message).into_compile_error();
    quote!(#error #[allow(unused)] #item)
}

/// The runbook that `#[runbook(…)]` names.
struct AttachedRunbook {
    arguments: Arguments,
    /// The project's folder.
    root: PathBuf,
    file: RunbookFile,
    checked: Checked,
}

fn read_runbook(arguments: TokenStream) -> syn::Result<AttachedRunbook> {
    let arguments: Arguments = syn::parse2(arguments)?;
    let at_id = |error| Error::new(arguments.id.span(), error);
    let project = project::load().map_err(at_id)?;
    let file = project.file(&RunbookId::new(&arguments.id.value())).map_err(at_id)?;
    let checked = project.read(&file);
    Ok(AttachedRunbook { arguments, root: project.root, file, checked })
}

/// Defines the constant that tells `runbooks!` of this module. It does not compile without `main!`,
/// or if the runbook has a second module.
fn marker(id: &RunbookId, span: Span) -> TokenStream {
    let (marker, constant) = (project::marker_type(span), project::marker_constant(id));
    quote_spanned! {span=>
        #[allow(dead_code, non_upper_case_globals)]
        impl crate::#marker {
            pub(crate) const #constant: bool = true;
        }
    }
}

fn case_enum(cases: &[Case]) -> TokenStream {
    if cases.is_empty() {
        return TokenStream::new();
    }
    let mut variants: Vec<Ident> = Vec::new();
    for case in cases {
        let words = case.as_str().split('-').filter(|word| !word.is_empty());
        let mut name: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        if name.starts_with(|c: char| c.is_ascii_digit()) {
            name.insert(0, '_');
        }
        while name == "Self" || variants.iter().any(|variant| *variant == name) {
            name.push('_');
        }
        variants.push(Ident::new(&name, Span::call_site()));
    }
    quote! {
        /// The cases of the runbook.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(dead_code, non_camel_case_types, unreachable_pub)]
        pub enum Case { #(#variants),* }

        #[allow(dead_code)]
        impl Case {
            const ALL: &[Self] = &[#(Self::#variants),*];
        }
    }
}

fn registration(
    root: &Path,
    file: &RunbookFile,
    arguments: &Arguments,
    functions: &[Function],
) -> TokenStream {
    let private = quote!(::runbook_harness::__private);
    let mut start = quote!(without_preconditions());
    let mut calls = Vec::new();
    for function in functions {
        let (name, call) = (&function.name, call(function));
        let closure = quote_spanned!(name.span()=> |__pass, __state, __call| #call);
        match &function.purpose {
            Purpose::Preconditions => {
                start = quote_spanned!(name.span()=> with_preconditions(|__pass, __call| #call));
            }
            Purpose::Cleanup => calls.push(quote!(cleanup(#closure))),
            Purpose::Step(step) => calls.push(quote!(step(::core::stringify!(#step), #closure))),
            Purpose::Covers(text, _) => {
                let takes_block = function.takes_block();
                calls.push(quote!(covers(#text, #takes_block, #closure)));
            }
            Purpose::Placeholder(text) => calls.push(quote_spanned! {name.span()=>
                placeholder(#text, |__text, __json| #private::FromReply::from_reply(__text, __json).is_some_and(#name))
            }),
        }
    }
    if arguments.isolated {
        calls.push(quote!(isolated()));
    }
    for note in &arguments.notes {
        calls.push(quote!(note(#note)));
    }
    for waiver in &arguments.waivers {
        let (step, reason) = (waiver.step.to_string(), &waiver.reason);
        calls.push(quote!(waive(#step, #reason)));
    }
    let (id, file) = (file.id.as_str(), project::embed(root, &file.path));
    let module = if functions.is_empty() && calls.is_empty() {
        quote!(<#private::Module as ::core::default::Default>::default)
    } else {
        quote!(|| #private::Functions::#start #(.#calls)* .finish())
    };
    quote! {
        #private::inventory::submit! {
            #private::Registration { id: #id, file: #file, module: #module }
        }
    }
}

/// The call of a function, and the wait for its end. A wrong type is reported at the function.
fn call(Function { name, parameters, .. }: &Function) -> TokenStream {
    let span = name.span();
    let [state, call] = ["__state", "__call"].map(|local| Ident::new(local, span));
    let arguments = parameters.iter().map(|parameter| match *parameter {
        Parameter::Value(index) => quote_spanned!(span=> #call.value(#index)?),
        Parameter::Block => quote_spanned!(span=> #call.block()),
        Parameter::Case(span) => quote_spanned!(span=> Case::ALL[#call.case()]),
        Parameter::State(span) => {
            quote_spanned!(span=> ::runbook_harness::__private::state(#state)?)
        }
    });
    quote_spanned!(span=> #call.wait().finish(#name(__pass #(, #arguments)*)))
}
