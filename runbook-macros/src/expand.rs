//! `#[runbook]` and `#[shared]`. The output does not grow with the cells: the harness plans them as
//! it starts.

use std::path::Path;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use runbook_format::script::BlockAs;
use runbook_format::{Case, Runbook};
use runbook_source::{
    Arguments, Attached, Function, Parameter, Purpose, RunbookModule, SharedModule, Target,
};
use syn::{Error, Item, ItemMod};

use crate::project;
use crate::shared_quotes::SharedQuotes;

pub(crate) fn runbook(arguments: TokenStream, item: TokenStream) -> TokenStream {
    on_module("runbook", item, |items| {
        let (project, shared) = (project::load(), SharedQuotes::of_target());
        let RunbookModule { functions, attached, mut errors } =
            RunbookModule::read(project.as_ref(), arguments, items, &shared.covers);
        let (Ok(project), Some(Attached { arguments, verdict })) = (project, attached) else {
            return errors;
        };
        let span = arguments.id.span();
        for message in verdict.messages() {
            errors.push(Error::new(span, message));
        }
        let mut added = case_enum(&verdict.checked.runbook.front.cases);
        added.extend(marker(&project::marker_constant(&verdict.file.id), span));
        added.extend(shared.requirement(span));
        if errors.is_empty() {
            added.extend(registration(
                &project.root,
                &verdict.checked.runbook,
                &arguments,
                &functions,
            ));
        }
        items.push(Item::Verbatim(added));
        errors
    })
}

pub(crate) fn shared(arguments: TokenStream, item: TokenStream) -> TokenStream {
    on_module("shared", item, |items| {
        let (mut module, span) = (SharedModule::read(items), Span::call_site());
        // `main!` reports a project that does not load.
        if let Ok(project) = project::load() {
            module.check_used(&project);
        }
        let SharedModule { functions, mut errors } = module;
        if !arguments.is_empty() {
            errors.push(Error::new_spanned(arguments, "this attribute takes no arguments"));
        }
        let found = project::root_file().map_or(0, |root| Target::read(&root).shared.len());
        if found == 0 {
            let message = "the other macros cannot find this module in the saved files; write \
                `#[shared] mod name { … }` outside any macro, function or `include!`";
            errors.push(Error::new(span, message));
        } else if found > 1 {
            errors.push(Error::new(span, SharedModule::ONLY_ONE));
        }
        let mut added = marker(&project::shared_constant(span), span);
        if errors.is_empty() {
            let (private, module) =
                (quote!(::runbook_harness::__private), builder(&functions, &[]));
            added.extend(
                quote!(#private::inventory::submit! { #private::Shared { module: #module } }),
            );
        }
        items.push(Item::Verbatim(added));
        errors
    })
}

/// Lets `change` work on the items of the module on which the attribute `name` stands.
fn on_module(
    name: &str,
    item: TokenStream,
    change: impl FnOnce(&mut Vec<Item>) -> Vec<Error>,
) -> TokenStream {
    let mut module = match syn::parse2::<ItemMod>(item.clone()) {
        Ok(module) => module,
        // While its content is being typed, the compiler's own message is the better one.
        Err(error) if item.clone().into_iter().any(|token| token.to_string() == "mod") => {
            return error.into_compile_error();
        }
        Err(_) => {
            let message = format!("`#[{name}]` goes on a module: `mod name {{}}`");
            return error_and_item(&item, &message, &item);
        }
    };
    let Some((_, items)) = &mut module.content else {
        return error_and_item(
            &module,
            "the module must be inline: write its content here, in braces",
            &item,
        );
    };
    let errors = change(items);
    // The module still comes out, so that one mistake gives one error.
    let unused = if errors.is_empty() { quote!() } else { quote!(#[allow(unused)]) };
    let errors = errors.into_iter().map(Error::into_compile_error);
    quote!(#unused #module #(#errors)*)
}

fn error_and_item(at: &impl ToTokens, message: &str, item: &TokenStream) -> TokenStream {
    let error = Error::new_spanned(at, message).into_compile_error();
    quote!(#error #[allow(unused)] #item)
}

/// Defines the constant that tells the other macros of this module. It does not compile without
/// `main!`, or if the runbook has a second module.
fn marker(constant: &Ident, span: Span) -> TokenStream {
    let marker = project::marker_type(span);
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
    runbook: &Runbook,
    arguments: &Arguments,
    functions: &[Function],
) -> TokenStream {
    let mut settings = Vec::new();
    if arguments.isolated {
        settings.push(quote!(isolated()));
    }
    for note in &arguments.notes {
        settings.push(quote!(note(#note)));
    }
    for waiver in &arguments.waivers {
        let (step, reason) = (waiver.step.to_string(), &waiver.reason);
        settings.push(quote!(waive(#step, #reason)));
    }
    let (id, file) = (runbook.id.as_str(), project::embed_runbook(root, runbook));
    let (private, module) = (quote!(::runbook_harness::__private), builder(functions, &settings));
    quote! {
        #private::inventory::submit! {
            #private::Registration { id: #id, file: #file, module: #module }
        }
    }
}

/// A function that builds the harness's `Module`. `settings` are further calls on its builder.
fn builder(functions: &[Function], settings: &[TokenStream]) -> TokenStream {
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
                let option = quote!(::core::option::Option);
                let block = match function.block_as() {
                    Some(BlockAs::Text) => quote!(#option::Some(#private::BlockAs::Text)),
                    Some(BlockAs::Pattern) => quote!(#option::Some(#private::BlockAs::Pattern)),
                    None => quote!(#option::None),
                };
                calls.push(quote!(covers(#text, #block, #closure)));
            }
            Purpose::Placeholder(text) => calls.push(quote_spanned! {name.span()=>
                placeholder(#text, |__text, __json| #private::FromReply::from_reply(__text, __json).is_some_and(#name))
            }),
        }
    }
    calls.extend_from_slice(settings);
    if functions.is_empty() && calls.is_empty() {
        return quote!(<#private::Module as ::core::default::Default>::default);
    }
    quote!(|| #private::Functions::#start #(.#calls)* .finish())
}

/// The call of a function, and the wait for its end. A wrong type is reported at the function.
fn call(Function { name, parameters, .. }: &Function) -> TokenStream {
    let span = name.span();
    let [state, call] = ["__state", "__call"].map(|local| Ident::new(local, span));
    let arguments = parameters.iter().map(|parameter| match *parameter {
        Parameter::Value(index) => quote_spanned!(span=> #call.value(#index)?),
        Parameter::BlockText => quote_spanned!(span=> #call.block_text()?),
        Parameter::Block { is_reference: false } => quote_spanned!(span=> #call.block()?),
        Parameter::Block { is_reference: true } => quote_spanned!(span=> &#call.block()?),
        Parameter::Case(span) => quote_spanned!(span=> Case::ALL[#call.case()]),
        Parameter::State { span, is_mutable: false } => quote_spanned!(span=> &*#state.read()?),
        Parameter::State { span, is_mutable: true } => quote_spanned!(span=> &mut *#state.write()?),
    });
    quote_spanned!(span=> #call.wait().finish(#name(__pass #(, #arguments)*)))
}
