//! The compile-time half of `runbook_pipeline::unit!`. Use it from there.

#![warn(missing_docs)]

mod enclosing;

use proc_macro::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use runbook_core::stored::Digest;

/// `locate!({ some_macro! } runner)` calls that macro with the digest of the file in which the runner
/// stands, the file's name, and the name of the function around it if that makes a unit.
///
/// Only a digest goes into the program, and not the source.
#[proc_macro]
pub fn locate(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let (Some(TokenTree::Group(callback)), Some(runner)) = (input.next(), input.next()) else {
        return TokenStream::new();
    };
    let span = first_token(runner.clone()).span();
    let file = span.local_file().unwrap_or_default();
    // An editor, or a doctest, may have no file to show.
    let text = std::fs::read_to_string(&file).unwrap_or_else(|_| runner.to_string());
    if file.is_file()
        && let Some(name) = named_elsewhere(&runner, &text)
    {
        let message = format!(
            "`{name}` is not in this file, so an edit of it would not record the unit anew; move the `unit!` \
             beside it, or call it from a closure and add `.source(include_str!(\"its_file.rs\"))`"
        );
        let error = format!("::core::compile_error!({message:?})")
            .parse::<TokenStream>()
            .unwrap_or_default();
        let mut tokens: Vec<TokenTree> = error.into_iter().collect();
        for token in &mut tokens {
            token.set_span(span);
        }
        return tokens.into_iter().collect();
    }
    // The line and column tell apart two units of one name in one file.
    let source = Digest::of([
        Digest::of_text(&text).to_string(),
        format!("{}:{}", span.line(), span.column()),
    ]);
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let function = enclosing::function(&text, &first_token(runner));

    let mut arguments: Vec<TokenTree> =
        vec![Literal::string(&source.to_string()).into(), Literal::string(&stem).into()];
    // With this span, a local variable of the same name does not hide the function.
    let span = Span::mixed_site();
    if let Some(name) = function {
        arguments.push(match name.strip_prefix("r#") {
            Some(raw) => Ident::new_raw(raw, span).into(),
            None => Ident::new(&name, span).into(),
        });
    }
    let mut call: Vec<TokenTree> = callback.stream().into_iter().collect();
    // The callback's last token is its first argument, which goes inside the parentheses.
    let first = call.pop().into_iter();
    call.push(Group::new(Delimiter::Parenthesis, first.chain(arguments).collect()).into());
    call.into_iter().collect()
}

/// The runner, if it is a path to a function that the file does not define.
fn named_elsewhere(runner: &TokenTree, text: &str) -> Option<String> {
    let path: String = runner.to_string().split_whitespace().collect();
    if !path.chars().all(|c| c.is_alphanumeric() || "_:".contains(c)) {
        return None;
    }
    let name = path.rsplit("::").next()?;
    let words: Vec<&str> = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let is_here =
        words.windows(2).any(|pair| matches!(pair, ["fn" | "let", defined] if *defined == name));
    if is_here { None } else { Some(path) }
}

fn first_token(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            group.stream().into_iter().next().map_or(token, first_token)
        }
        _ => token,
    }
}
