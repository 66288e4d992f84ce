//! Finds the `fn name() -> Unit<…>` around a `unit!`.
//!
//! With it, a unit can be built by its name alone: to run its cases, to call it by name, and to
//! learn whether it has changed without running its caller.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Tokens parsed from a string have no line and column, so this word is inserted before the runner.
const MARK: &str = "__the_runner_stands_here";

/// `runner` is the first token of the runner, and `text` that of its file.
pub(crate) fn function(text: &str, runner: &TokenTree) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let (line, column) = (runner.span().line(), runner.span().column());
    let lines = text.split_inclusive('\n').take(line.checked_sub(1)?);
    let line_start: usize = lines.map(str::len).sum();
    let at = line_start + text[line_start..].char_indices().nth(column.checked_sub(1)?)?.0;
    let is_rust = runner.span().local_file()?.extension()? == "rs";
    if !is_rust
        || !matches!(runner, TokenTree::Ident(_))
        || !text[at..].starts_with(&runner.to_string())
    {
        return None;
    }
    let marked = format!("{} {MARK} {}", &text[..at], &text[at..]);
    match search(marked.parse().ok()?, false) {
        Mark::InFunction { constructor } => constructor,
        Mark::Absent | Mark::OutsideFunctions => None,
    }
}

/// Where the mark stands in some tokens.
enum Mark {
    Absent,
    OutsideFunctions,
    /// `constructor` is the name of the innermost free `fn() -> Unit<…>` around it.
    InFunction {
        constructor: Option<String>,
    },
}

/// With `holds_methods`, the tokens are the body of an `impl` or a `trait`.
fn search(tokens: TokenStream, holds_methods: bool) -> Mark {
    // What stands before the next block, since the last item ended.
    let mut head: Vec<String> = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Ident(word) if word.to_string() == MARK => return Mark::OutsideFunctions,
            TokenTree::Punct(sign) if sign.as_char() == ';' => head.clear(),
            TokenTree::Group(group) => {
                let has = |keyword: &str| head.iter().any(|word| word == keyword);
                let is_block = group.delimiter() == Delimiter::Brace;
                let is_function = is_block && has("fn");
                let is_impl = is_block && !is_function && (has("impl") || has("trait"));
                match search(group.stream(), is_impl) {
                    Mark::Absent if is_block => head.clear(),
                    Mark::Absent if group.stream().is_empty() => head.push("()".into()),
                    Mark::Absent => head.push("(…)".into()),
                    _ if is_function && holds_methods => {
                        return Mark::InFunction { constructor: None };
                    }
                    Mark::OutsideFunctions | Mark::InFunction { constructor: None }
                        if is_function =>
                    {
                        return Mark::InFunction { constructor: constructor(&head) };
                    }
                    found => return found,
                }
            }
            other => head.push(other.to_string()),
        }
    }
    Mark::Absent
}

fn constructor(head: &[String]) -> Option<String> {
    let head: Vec<&str> = head.iter().map(String::as_str).collect();
    let (before, signature) = head.split_at(head.iter().position(|&word| word == "fn")?);
    let ["fn", name, "()", "-", ">", returned @ ..] = signature else { return None };
    let returned = returned.split(|&word| word == "<").next()?;
    let returns_a_unit = returned.last() == Some(&"Unit") && !returned.contains(&"&");
    if returns_a_unit && !before.contains(&"async") { Some((*name).to_owned()) } else { None }
}
