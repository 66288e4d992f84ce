//! The compile-time half of `runbook_pipeline::unit!`. Use it from there.

#![warn(missing_docs)]

mod analysis;
mod enclosing;
mod files;
mod items;
mod locals;
mod reach;
mod tokens;

use analysis::{Analysis, Capture};
use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use runbook_core::stored::Digest;

/// Stands for all that a runner captures, where the variables cannot be told.
const CAPTURES: &str = "captures";

/// `locate!({ some_macro! } runner)` calls that macro with the name of the file in which the
/// runner stands, the digests of its code, the variables that it captures, and the name of the
/// function around it if that makes a unit.
///
/// Only digests go into the program, and not the source.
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
    // Version 1 of the recordings was keyed on the whole file, and the runner's place in it.
    let file_digest = Digest::of([
        Digest::of_text(&text).to_string(),
        format!("{}:{}", span.line(), span.column()),
    ]);
    let analysis = analysis::analyse(&file, span.line(), span.column());
    let Analysis { code, turn_code, paths, variables, skipped, captures } =
        analysis.unwrap_or_else(|| of_whole_target(&file, file_digest, &runner));
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let function = enclosing::function(&text, &first_token(runner));

    let turn_code = turn_code.map(|digest| digest.to_string());
    let paths = paths.map_or("None".into(), |paths| format!("Some(&{paths:?})"));
    let facts = format!(
        r#"{stem:?} ["{code}", {turn_code:?}, "{file_digest}", {paths}, &{variables:?}, &{skipped:?}]"#
    );
    let mut arguments = Vec::from_iter(facts.parse::<TokenStream>().unwrap_or_default());
    let mut captured = Vec::new();
    for (path, Capture { is_chosen, is_typed }) in captures {
        // A closure has no JSON form, and so stands for a value that cannot be read.
        let value = if is_typed { &path } else { "(|| ())" };
        let words = format!("{path:?} {is_chosen} {value};").parse::<TokenStream>();
        for mut token in words.unwrap_or_default() {
            // With the runner's span, a name means the user's variable.
            token.set_span(span);
            captured.push(token);
        }
    }
    arguments.push(Group::new(Delimiter::Bracket, captured.into_iter().collect()).into());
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

/// For a `unit!` that another macro has written, whose parts may come from anywhere.
fn of_whole_target(file: &std::path::Path, file_digest: Digest, runner: &TokenTree) -> Analysis {
    let files = files::around(file);
    let items = items::Items::of(&files);
    let runner = tokens::lex(&runner.to_string());
    let mut starts = Vec::from_iter(files.iter().map(|file| &file.tokens[..]).enumerate());
    if !files.is_empty() {
        starts.push((0, &runner));
    }
    let reach = reach::Reach::from(&items, &starts);
    Analysis {
        code: Digest::of([file_digest.to_string(), reach.digest().to_string()]),
        turn_code: None,
        paths: reach.paths(),
        variables: reach.variables(),
        skipped: Vec::new(),
        // Its variables have no names here. The unit drops this if its runner turns out to hold none.
        captures: [(CAPTURES.into(), Capture { is_chosen: !files.is_empty(), is_typed: false })]
            .into(),
    }
}

fn first_token(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            group.stream().into_iter().next().map_or(token, first_token)
        }
        _ => token,
    }
}
