//! Turns the words of a document or a recording into ids, names, titles and URLs.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use runbook_core::spelling::near_miss;
use runbook_format::pattern::is_built_in;

const MAX_SLUG_BYTES: usize = 40;

const IN_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_VALUE
    .remove(b'/')
    .remove(b'%')
    .remove(b'@')
    .remove(b',')
    .remove(b'=')
    .remove(b'+')
    .remove(b':')
    .remove(b';')
    .remove(b'$');

/// `pullRequests` and `pull_requests` give `pull-requests`. Only a-z, 0-9 and `-` stay.
pub(super) fn slug(text: &str) -> String {
    let mut slug = String::new();
    let mut last = ' ';
    for c in text.chars() {
        if c.is_ascii_alphanumeric() && slug.len() < MAX_SLUG_BYTES {
            let starts_a_word = !last.is_ascii_alphanumeric()
                || c.is_ascii_uppercase() && last.is_ascii_lowercase();
            if starts_a_word && !slug.is_empty() {
                slug.push('-');
            }
            slug.push(c.to_ascii_lowercase());
        }
        last = c;
    }
    slug
}

/// The same, with spaces. `otherwise` stands for a text with no such word.
pub(super) fn words(text: &str, otherwise: &str) -> String {
    Some(slug(text).replace('-', " ")).filter(|words| !words.is_empty()).unwrap_or(otherwise.into())
}

/// Of the usual English plurals.
pub(super) fn singular(word: &str) -> String {
    let ends_in = |ends: &[&str]| ends.iter().any(|end| word.ends_with(end));
    let cut = match word.strip_suffix("ies") {
        Some(stem) if stem.len() > 1 => return format!("{stem}y"),
        _ if ends_in(&["sses", "xes", "ches", "shes", "tuses", "iases"]) => 2,
        _ if ends_in(&["ss", "us", "is", " s"]) || word.len() < 3 => 0,
        _ => usize::from(word.ends_with('s')),
    };
    word[..word.len() - cut].to_owned()
}

/// `wanted`, or else `wanted` with the lowest number from 2 that makes it free.
pub(super) fn first_free(wanted: &str, separator: &str, is_free: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}{separator}{number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| is_free(name)).unwrap_or_default()
}

/// `wanted`, or a longer name if a run would take that for a typo of one that is `taken`.
pub(super) fn free_name<'a>(wanted: &str, taken: impl Iterator<Item = &'a str>) -> String {
    let mut name = wanted.to_owned();
    let taken: HashSet<_> = taken.collect();
    if taken.contains(wanted) {
        return first_free(wanted, " ", |name| !taken.contains(name));
    }
    while is_built_in(&name)
        || taken.iter().any(|&other| {
            other == name
                || near_miss(&name, [other]).is_some()
                || near_miss(other, [&*name]).is_some()
        })
    {
        name = format!("other {name}");
    }
    name
}

/// `text`, if it can be a title as it stands: no Markdown, and no number that could read as a status.
pub(super) fn plain_title(text: &str) -> Option<String> {
    let text = text.trim().trim_end_matches('.');
    let is_plain = |c: char| c.is_alphabetic() || " -,'/()".contains(c);
    (text.starts_with(char::is_alphabetic) && text.len() <= 80 && text.chars().all(is_plain))
        .then(|| text.to_owned())
}

/// For a query or a form.
pub(super) fn encode_value(text: &str) -> String {
    utf8_percent_encode(text, IN_VALUE).to_string()
}

/// For a part of a path, which may hold escapes already. A segment that starts with `:` or `$ID`
/// would be refused as another tool's placeholder.
pub(super) fn encode_path(text: &str) -> String {
    let mut segments = Vec::new();
    for segment in utf8_percent_encode(text, IN_PATH).to_string().split('/') {
        segments.push(match segment.split_at_checked(1) {
            Some((":", rest)) if !segments.is_empty() => format!("%3A{rest}"),
            Some(("$", rest)) if rest.starts_with(char::is_uppercase) => format!("%24{rest}"),
            _ => segment.to_owned(),
        });
    }
    segments.join("/")
}
