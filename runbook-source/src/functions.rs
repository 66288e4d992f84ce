//! Finds the marked functions of a module, and works out what each is called with.

use proc_macro2::Span;
use quote::ToTokens;
use runbook_format::script::{BlockAs, Quote};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Error, FnArg, Ident, Item, LitStr, Pat, PatType, Signature, Type, UseTree,
};

/// A function of the module, with one of our attributes.
pub struct Function {
    /// Its name in the module.
    pub name: Ident,
    /// What its attribute says.
    pub purpose: Purpose,
    /// The parameters after `&Pass`.
    pub parameters: Vec<Parameter>,
}

impl Function {
    /// How it takes the code block after its claim, if it does.
    pub fn block_as(&self) -> Option<BlockAs> {
        self.parameters.iter().find_map(|parameter| match parameter {
            Parameter::BlockText => Some(BlockAs::Text),
            Parameter::Block { .. } => Some(BlockAs::Pattern),
            _ => None,
        })
    }
}

/// Which attribute a function has, with its argument.
pub enum Purpose {
    /// `#[preconditions]`.
    Preconditions,
    /// `#[cleanup]`.
    Cleanup,
    /// `#[covers("…")]`.
    Covers(LitStr, Quote),
    /// `#[step(S01)]`.
    Step(Ident),
    /// `#[placeholder("…")]`.
    Placeholder(LitStr),
}

/// What a function is given after the pass.
pub enum Parameter {
    /// The `{param}` at this place in the quote.
    Value(usize),
    /// The code block that follows the covered text, as `&str`.
    BlockText,
    /// The same as a `Block`.
    Block {
        /// Whether it is `&Block`.
        is_reference: bool,
    },
    /// The case of the pass.
    Case(Span),
    /// What `#[preconditions]` returns.
    State {
        /// Where its type stands.
        span: Span,
        /// Whether it is `&mut`.
        is_mutable: bool,
    },
}

/// Takes our attributes off the items. A function that is wrong adds to `errors`.
pub(crate) fn take(items: &mut [Item], errors: &mut Vec<Error>) -> Vec<Function> {
    let mut functions = Vec::new();
    for item in items {
        let (attributes, name, definition) = match item {
            Item::Fn(function) => (
                &mut function.attrs,
                Some(function.sig.ident.clone()),
                Some((&function.sig, &*function.block)),
            ),
            Item::Use(shared) => (&mut shared.attrs, used_name(&shared.tree), None),
            _ => continue,
        };
        for attribute in attributes.extract_if(.., |attribute| is_ours(attribute)) {
            let purpose = match purpose(&attribute) {
                Ok(purpose) => purpose,
                Err(error) => {
                    errors.push(error);
                    continue;
                }
            };
            let Some(name) = name.clone() else {
                errors.push(Error::new_spanned(&attribute, "this `use` must name one function"));
                continue;
            };
            let parameters = match (definition, &purpose) {
                (Some((signature, body)), _) => {
                    check_not_empty(&name, body, &purpose, errors);
                    parameters(signature, &purpose, errors)
                }
                // The function of a `use` cannot be seen from here, so it takes the values in order.
                (None, Purpose::Covers(_, quote)) => {
                    (0..quote.parameters().count()).map(Parameter::Value).collect()
                }
                (None, _) => Vec::new(),
            };
            functions.push(Function { name, purpose, parameters });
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

fn check_not_empty(name: &Ident, body: &Block, purpose: &Purpose, errors: &mut Vec<Error>) {
    let is_a_check =
        matches!(purpose, Purpose::Covers(..) | Purpose::Step(_) | Purpose::Placeholder(_));
    if is_a_check && is_empty(body) {
        let message = format!(
            "`{name}` checks nothing, so it would always pass; text that needs no check is a `Note:`"
        );
        errors.push(Error::new(name.span(), message));
    }
}

fn parameters(signature: &Signature, purpose: &Purpose, errors: &mut Vec<Error>) -> Vec<Parameter> {
    if let Purpose::Placeholder(_) = purpose {
        return Vec::new();
    }
    let name = &signature.ident;
    let mut inputs = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(input) => Some(input),
        FnArg::Receiver(_) => None,
    });
    let first = inputs.next();
    let takes_pass = first.is_some_and(|first| {
        matches!(*first.ty, Type::Reference(_)) && type_name(&first.ty) == "Pass"
    });
    if !takes_pass {
        let span = first.map_or(name.span(), Spanned::span);
        errors.push(Error::new(span, "the first parameter must be `&Pass` or `&mut Pass`"));
        return Vec::new();
    }
    let values: Vec<&str> = match purpose {
        Purpose::Covers(_, quote) => quote.parameters().collect(),
        _ => Vec::new(),
    };
    let mut parameters = Vec::new();
    for input in inputs {
        match parameter(input, purpose, &values) {
            Ok(parameter) => parameters.push(parameter),
            Err(error) => errors.push(error),
        }
    }
    for (index, value) in values.iter().enumerate() {
        let takes_it =
            |parameter: &Parameter| matches!(*parameter, Parameter::Value(taken) if taken == index);
        if !parameters.iter().any(takes_it) {
            let message = format!(
                "`{name}` has no parameter `{value}`, so that value would pass unchecked; for plain braces write `{{{{{value}}}}}`"
            );
            errors.push(Error::new(name.span(), message));
        }
    }
    parameters
}

/// What one parameter after the pass gets. `values` are the `{param}`s of the function's quote.
fn parameter(input: &PatType, purpose: &Purpose, values: &[&str]) -> syn::Result<Parameter> {
    let name = match &*input.pat {
        Pat::Ident(pattern) => pattern.ident.to_string().trim_start_matches("r#").to_owned(),
        _ => String::new(),
    };
    let is_reference = matches!(&*input.ty, Type::Reference(_)) && type_name(&input.ty) != "str";
    if let Some(index) = values.iter().position(|value| *value == name) {
        Ok(Parameter::Value(index))
    } else if name == "block" && matches!(purpose, Purpose::Covers(..)) {
        let is_text = type_name(&input.ty) != "Block";
        Ok(if is_text { Parameter::BlockText } else { Parameter::Block { is_reference } })
    } else if type_name(&input.ty) == "Case" && !is_reference {
        Ok(Parameter::Case(input.ty.span()))
    } else if is_reference && !matches!(purpose, Purpose::Preconditions) {
        let is_mutable = matches!(&*input.ty, Type::Reference(to) if to.mutability.is_some());
        Ok(Parameter::State { span: input.ty.span(), is_mutable })
    } else {
        let message = format!(
            "nothing gives `{name}` a value: after the pass, a parameter is a `{{param}}` of \
             `#[covers]`, a `Case`, or a reference to what `#[preconditions]` returns"
        );
        Err(Error::new(input.span(), message))
    }
}

/// The last name of a type, through any reference.
fn type_name(written: &Type) -> String {
    match written {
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
