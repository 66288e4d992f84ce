//! Finds the marked functions of a module, and works out what each is called with.

use proc_macro2::Span;
use quote::ToTokens;
use runbook_format::script::Quote;
use syn::spanned::Spanned;
use syn::{Attribute, Block, Error, FnArg, Ident, Item, LitStr, Pat, Signature, Type, UseTree};

pub(crate) struct Function {
    pub(crate) name: Ident,
    pub(crate) purpose: Purpose,
    /// Those after the pass.
    pub(crate) parameters: Vec<Parameter>,
}

pub(crate) enum Purpose {
    Preconditions,
    Cleanup,
    Covers(LitStr, Quote),
    Step(Ident),
    Placeholder(LitStr),
}

pub(crate) enum Parameter {
    /// The `{param}` at this place in the quote.
    Value(usize),
    Block,
    Case(Span),
    /// What `#[preconditions]` returns.
    State(Span),
}

/// Takes our attributes off the items. A function that is wrong adds to `errors`.
pub(crate) fn take(items: &mut [Item], errors: &mut Vec<Error>) -> Vec<Function> {
    let mut functions = Vec::new();
    for item in items {
        let (attributes, name, written) = match item {
            Item::Fn(function) => (
                &mut function.attrs,
                Some(function.sig.ident.clone()),
                Some((&function.sig, &*function.block)),
            ),
            Item::Use(shared) => (&mut shared.attrs, used_name(&shared.tree), None),
            _ => continue,
        };
        for attribute in attributes.extract_if(.., |attribute| is_ours(attribute)) {
            let function = purpose(&attribute).and_then(|purpose| {
                let name = name.clone().ok_or_else(|| {
                    Error::new_spanned(&attribute, "this `use` must name one function")
                })?;
                let parameters = match (written, &purpose) {
                    (Some((signature, body)), _) => parameters(signature, body, &purpose, errors),
                    // A shared function cannot be seen from here, so it takes the values in order.
                    (None, Purpose::Covers(_, quote)) => {
                        (0..quote.parameters().count()).map(Parameter::Value).collect()
                    }
                    (None, _) => Vec::new(),
                };
                Ok(Function { name, purpose, parameters })
            });
            functions.extend(function.map_err(|error| errors.push(error)));
        }
    }
    functions
}

fn is_ours(attribute: &Attribute) -> bool {
    ["preconditions", "cleanup", "covers", "step", "placeholder"]
        .iter()
        .any(|name| attribute.path().is_ident(name))
}

fn used_name(tree: &UseTree) -> Option<Ident> {
    match tree {
        UseTree::Path(path) => used_name(&path.tree),
        UseTree::Name(name) => Some(name.ident.clone()),
        UseTree::Rename(rename) => Some(rename.rename.clone()),
        _ => None,
    }
}

fn purpose(attribute: &Attribute) -> syn::Result<Purpose> {
    let usage = |example: &str| Error::new_spanned(attribute, format!("expected `#[{example}]`"));
    match attribute.path().to_token_stream().to_string().as_str() {
        "covers" => {
            let text: LitStr =
                attribute.parse_args().map_err(|_| usage("covers(\"the text that it checks\")"))?;
            let quote = Quote::new(&text.value()).map_err(|why| Error::new(text.span(), why))?;
            Ok(Purpose::Covers(text, quote))
        }
        "step" => attribute.parse_args().map(Purpose::Step).map_err(|_| usage("step(S01)")),
        "placeholder" => attribute
            .parse_args()
            .map(Purpose::Placeholder)
            .map_err(|_| usage("placeholder(\"40 hex digits\")")),
        "cleanup" => attribute.meta.require_path_only().map(|_| Purpose::Cleanup),
        _ => attribute.meta.require_path_only().map(|_| Purpose::Preconditions),
    }
}

fn parameters(
    signature: &Signature,
    body: &Block,
    purpose: &Purpose,
    errors: &mut Vec<Error>,
) -> Vec<Parameter> {
    let mut refuse = |span: Span, message: String| errors.push(Error::new(span, message));
    let name = &signature.ident;
    if matches!(purpose, Purpose::Covers(..) | Purpose::Step(_) | Purpose::Placeholder(_))
        && is_empty(body)
    {
        refuse(
            name.span(),
            format!(
                "`{name}` checks nothing, so it would always pass; text that needs no check is a `Note:`"
            ),
        );
    }
    let mut inputs = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(input) => Some(input),
        FnArg::Receiver(_) => None,
    });
    let first = inputs.next();
    if let Purpose::Placeholder(_) = purpose {
        return Vec::new();
    }
    if first.is_none_or(|first| {
        !matches!(&*first.ty, Type::Reference(_)) || type_name(&first.ty) != "Pass"
    }) {
        refuse(
            first.map_or(name.span(), Spanned::span),
            "the first parameter must be `&Pass` or `&mut Pass`".into(),
        );
        return Vec::new();
    }
    let values: Vec<&str> = match purpose {
        Purpose::Covers(_, quote) => quote.parameters().collect(),
        _ => Vec::new(),
    };
    let mut parameters = Vec::new();
    for input in inputs {
        let own = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.to_string().trim_start_matches("r#").to_owned(),
            _ => String::new(),
        };
        let is_reference =
            matches!(&*input.ty, Type::Reference(_)) && type_name(&input.ty) != "str";
        parameters.push(match values.iter().position(|value| *value == own) {
            Some(index) => Parameter::Value(index),
            None if own == "block" && matches!(purpose, Purpose::Covers(..)) => Parameter::Block,
            None if type_name(&input.ty) == "Case" && !is_reference => Parameter::Case(input.ty.span()),
            None if is_reference && !matches!(purpose, Purpose::Preconditions) => Parameter::State(input.ty.span()),
            None => {
                let choices = "a `{param}` of `#[covers]`, a `Case`, or a reference to what `#[preconditions]` returns";
                refuse(input.span(), format!("nothing gives `{own}` a value: after the pass, a parameter is {choices}"));
                continue;
            }
        });
    }
    for (index, value) in values.iter().enumerate() {
        if !parameters
            .iter()
            .any(|parameter| matches!(parameter, Parameter::Value(own) if *own == index))
        {
            let message = format!(
                "`{name}` has no parameter `{value}`, so that value would pass unchecked; for plain braces write `{{{{{value}}}}}`"
            );
            refuse(name.span(), message);
        }
    }
    parameters
}

/// The last name of a type, through any reference.
fn type_name(kind: &Type) -> String {
    match kind {
        Type::Reference(reference) => type_name(&reference.elem),
        Type::Group(group) => type_name(&group.elem),
        Type::Path(path) => {
            path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
        }
        _ => String::new(),
    }
}

fn is_empty(body: &Block) -> bool {
    let text: String =
        body.stmts.iter().map(|statement| statement.to_token_stream().to_string()).collect();
    let text = text.replace([' ', ';'], "");
    matches!(text.trim_start_matches("return"), "" | "()" | "Ok(())" | "true")
}
