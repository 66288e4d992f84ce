//! The text of a `#[covers]` or a note, and where it stands in a paragraph.

use std::ops::Range;

use super::prose::{Prose, says_something};
use crate::phrases::delimited_value;
use crate::text::Text;

/// Text quoted from a runbook, with `{param}` for a value and `…` for a stretch of one sentence.
#[derive(Debug, Clone)]
pub struct Quote(Vec<Token>);

#[derive(Debug, Clone)]
enum Token {
    Words(String),
    Value(String),
    Stretch,
}

pub(super) struct Match<'t> {
    pub(super) range: Range<usize>,
    /// In the order of [`Quote::parameters`], less their backticks or quotes.
    pub(super) values: Vec<&'t str>,
}

impl Quote {
    /// Fails with the reason when the text quotes no word, or is ambiguous.
    pub fn new(written: &str) -> Result<Self, String> {
        let mut text = Text::default();
        for line in written.lines() {
            text.push_prose(line, 0);
        }
        let text = text.as_str().replace("...", "…");
        // The full stop may be a comma where the sentence goes on.
        let mut rest = text.trim_end_matches(['.', '。']);
        let mut tokens = Vec::new();
        while let Some(first) = rest.chars().next() {
            let (token, length) = match (first, parameter(rest)) {
                ('{' | '}', _) if rest[1..].starts_with(first) => (Token::Words(first.into()), 2),
                (_, Some(name)) => (Token::Value(name.into()), name.len() + 2),
                ('…', _) => (Token::Stretch, first.len_utf8()),
                _ => (Token::Words(first.into()), first.len_utf8()),
            };
            match (tokens.last_mut(), token) {
                (Some(Token::Words(words)), Token::Words(more)) => words.push_str(&more),
                (_, token) => tokens.push(token),
            }
            rest = &rest[length..];
        }
        let quote = Self(tokens);
        let names: Vec<&str> = quote.parameters().collect();
        if let Some(again) = (1..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(format!(
                "`{{{}}}` appears twice; give each value its own name",
                names[again]
            ));
        }
        let is_word = |words: &str| says_something(words) && words.contains(char::is_alphanumeric);
        if !quote.words().any(is_word) {
            return Err(
                "this quote has no fixed word, so it would match any sentence; quote the words \
                 around the values too"
                    .into(),
            );
        }
        Ok(quote)
    }

    /// The name of each `{param}`, in order.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|token| match token {
            Token::Value(name) => Some(name.as_str()),
            _ => None,
        })
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|token| match token {
            Token::Words(words) => Some(words.as_str()),
            _ => None,
        })
    }

    /// Where two quotes fit the same text, the one that spells out more of it wins.
    pub(super) fn weight(&self) -> usize {
        self.words().map(str::len).sum()
    }

    /// The first match, from the byte `from` on, in text that nothing has taken.
    pub(super) fn find<'t>(&self, prose: &Prose<'t>, from: usize) -> Option<Match<'t>> {
        prose.starts_from(from).find_map(|start| {
            let mut values = Vec::new();
            let end = follow(&self.0, prose, start, start, &mut values)?;
            Some(Match { range: start..end, values })
        })
    }
}

fn parameter(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('{')?.split_once('}')?;
    let is_identifier = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_identifier.then_some(name)
}

/// Where `tokens` end, if they stand at `at` in a match that began at `start`.
fn follow<'t>(
    tokens: &[Token],
    prose: &Prose<'t>,
    start: usize,
    at: usize,
    values: &mut Vec<&'t str>,
) -> Option<usize> {
    let [token, tokens @ ..] = tokens else {
        return (prose.is_boundary(at) && prose.is_free(start..at)).then_some(at);
    };
    let rest = &prose.text[at..];
    let mut candidates = match token {
        Token::Words(words) => {
            // The first letter is a capital only where the quote starts a sentence.
            let (mut wanted, mut found) = (words.chars(), rest.chars());
            if at == start && !wanted.next()?.to_lowercase().eq(found.next()?.to_lowercase()) {
                return None;
            }
            let after = found.as_str().strip_prefix(wanted.as_str())?;
            return follow(tokens, prose, start, prose.text.len() - after.len(), values);
        }
        Token::Stretch => ends(prose, at, |end| prose.ends_sentence(end)),
        Token::Value(_) => match prose.delimited_at(at) {
            Some(range) if range.start == at => {
                values.push(delimited_value(rest)?.0);
                let found = follow(tokens, prose, start, range.end, values);
                if found.is_none() {
                    values.pop();
                }
                return found;
            }
            Some(range) => ends(prose, at, |end| end >= range.end),
            None => {
                ends(prose, at, |end| prose.ends_clause(end) || prose.delimited_at(end).is_some())
            }
        },
    };
    // With nothing after it to stop at, a value or a stretch takes all that it may.
    if tokens.is_empty() {
        candidates.reverse();
    }
    let earlier_values = values.len();
    for end in candidates {
        if matches!(token, Token::Value(_)) {
            values.push(&prose.text[at..end]);
        }
        if let Some(found) = follow(tokens, prose, start, end, values) {
            return Some(found);
        }
        values.truncate(earlier_values);
    }
    None
}

/// Each place after `at` where a value or stretch could end, up to the first character that `stops`.
fn ends(prose: &Prose<'_>, at: usize, stops: impl Fn(usize) -> bool) -> Vec<usize> {
    let characters = prose.text[at..].char_indices().map(|(offset, c)| (at + offset, c));
    characters
        .take_while(|&(here, _)| !stops(here) && prose.is_free(here..here + 1))
        .filter(|&(_, character)| character != ' ')
        .map(|(here, character)| here + character.len_utf8())
        .collect()
}
