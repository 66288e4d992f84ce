//! Finds the `fn name() -> Unit<…>` around a `unit!`.
//!
//! With it, a unit can be built by its name alone: to run its cases, to call it by name, and to
//! learn whether it has changed without running its caller.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Tokens that are read from a text have no place, so this is put in the runner's.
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
    search(marked.parse().ok()?, true)?
}

/// `None` if the mark is not in `tokens`. `free` says whether a function here needs no `Self::`.
fn search(tokens: TokenStream, free: bool) -> Option<Option<String>> {
    // What stands before the next block, since the last item ended.
    let mut head: Vec<String> = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Ident(word) if word.to_string() == MARK => return Some(None),
            TokenTree::Punct(sign) if sign.as_char() == ';' => head.clear(),
            TokenTree::Group(group) => {
                let has = |word: &str| head.iter().any(|own| own == word);
                let is_block = group.delimiter() == Delimiter::Brace;
                let holds_methods = is_block && (has("impl") || has("trait")) && !has("fn");
                match search(group.stream(), !holds_methods) {
                    Some(_) if is_block && has("fn") && !free => return Some(None),
                    Some(None) if is_block && has("fn") => return Some(constructor(&head)),
                    Some(found) => return Some(found),
                    None if is_block => head.clear(),
                    None => head.push(if group.stream().is_empty() { "()" } else { "(…)" }.into()),
                }
            }
            other => head.push(other.to_string()),
        }
    }
    None
}

fn constructor(head: &[String]) -> Option<String> {
    let head: Vec<&str> = head.iter().map(String::as_str).collect();
    let (before, signature) = head.split_at(head.iter().position(|&word| word == "fn")?);
    let ["fn", name, "()", "-", ">", returned @ ..] = signature else { return None };
    let returned = returned.split(|&word| word == "<").next()?;
    (returned.last() == Some(&"Unit") && !returned.contains(&"&") && !before.contains(&"async"))
        .then(|| (*name).to_owned())
}
