//! A JSONPath, an XPath or a regular expression in a phrase, and the `<names>` in it.

use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::{Json, Number};

use crate::template::strip_name;

/// The XPath parser has no limit of its own, and each level takes stack.
const MAX_BYTES: usize = 1000;
const MAX_BRACKETS: usize = 32;

/// What an [`Expression`] is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// RFC 9535.
    JsonPath,
    /// XPath 1.0.
    XPath,
    /// The syntax of the `regex` crate.
    Regex,
}

/// An expression whose names are filled in at run time. Their values stay data: a quote in one
/// ends no string, and a dot matches only a dot.
#[derive(Debug, Clone)]
pub struct Expression {
    language: Language,
    written: String,
    parts: Vec<Part>,
}

#[derive(Debug, Clone)]
enum Part {
    Code(String),
    Name(String),
    /// A string literal of a path, with its quote.
    Quoted(char, Vec<Part>),
}

impl Language {
    /// The language of a subject, unless it is a dotted path.
    pub(crate) fn of_path(text: &str) -> Option<Self> {
        // As in `count(//li)` and `(//li)[1]`.
        let is_call = text.split_once('(').is_some_and(|(name, arguments)| {
            name.chars().all(|c| c.is_ascii_lowercase() || c == '-') && arguments.contains('/')
        });
        if text.starts_with("$.") || text.starts_with("$[") {
            Some(Self::JsonPath)
        } else {
            (text.starts_with('/') || is_call).then_some(Self::XPath)
        }
    }

    /// The Cargo feature that reads it.
    pub fn feature(self) -> &'static str {
        match self {
            Self::JsonPath => "jsonpath",
            Self::XPath => "xpath",
            Self::Regex => "regex",
        }
    }

    /// What is wrong with `text`. `None` if this build cannot tell.
    fn check(self, text: &str) -> Option<Result<(), String>> {
        match self {
            #[cfg(feature = "jsonpath")]
            Self::JsonPath => {
                Some(jsonpath_rfc9535::JsonPath::parse(text).map(drop).map_err(|it| it.to_string()))
            }
            #[cfg(feature = "xpath")]
            Self::XPath => Some(xpath_eval::parse(text).map(drop).map_err(|it| it.message)),
            #[cfg(feature = "regex")]
            Self::Regex => Some(check_regex(text)),
            #[allow(unreachable_patterns, reason = "with all three features")]
            _ => {
                let _ = text;
                None
            }
        }
    }
}

#[cfg(feature = "regex")]
fn check_regex(text: &str) -> Result<(), String> {
    let regex = regex::Regex::new(text).map_err(|error| {
        // The lines above the last repeat the pattern.
        error.to_string().lines().last().unwrap_or_default().replace("error: ", "")
    })?;
    let every_character: String = ('\0'..='\u{7f}').collect();
    if regex.is_match("") && regex.find(&every_character).is_some_and(|found| found.is_empty()) {
        return Err(
            "it matches any text, since it can match the empty string and is not anchored with \
             `^` and `$`"
                .into(),
        );
    }
    Ok(())
}

impl Expression {
    pub(crate) fn new(language: Language, text: &str) -> Self {
        let parts = match language {
            // `(?<year>…)` names a group, and `\<` is the start of a word.
            Language::Regex => split_names(text, |before| {
                !before.ends_with("(?") && !before.ends_with("(?P") && !before.ends_with('\\')
            }),
            Language::JsonPath | Language::XPath => split_path(text, language),
        };
        Self { language, written: text.to_owned(), parts }
    }

    /// Each name, as often as it stands.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in &self.parts {
            let inner =
                if let Part::Quoted(_, inner) = part { inner } else { std::slice::from_ref(part) };
            for part in inner {
                if let Part::Name(name) = part {
                    names.push(name.as_str());
                }
            }
        }
        names
    }

    /// The expression with what `value` gives for each name. `None` if it gives none.
    pub fn fill(&self, value: &mut dyn FnMut(&str) -> Option<Json>) -> Option<String> {
        let mut filled = String::new();
        for part in &self.parts {
            filled += &match part {
                Part::Code(code) => code.clone(),
                Part::Name(name) => self.literal(&value(name)?),
                Part::Quoted(quote, inner) => {
                    let mut text = String::new();
                    for part in inner {
                        match part {
                            Part::Name(name) => text += &self.escape(&value(name)?.text()),
                            Part::Code(code) => text += code,
                            Part::Quoted(..) => {}
                        }
                    }
                    match self.language {
                        Language::XPath => xpath_string(&text),
                        _ => format!("{quote}{text}{quote}"),
                    }
                }
            };
        }
        Some(filled)
    }

    /// The keys of a JSONPath that have more after them, each with the path that another key gives.
    pub fn inner_keys(&self) -> Vec<(&str, impl Fn(&str) -> Self)> {
        let (text, mut keys) = (self.written.as_str(), Vec::new());
        let is_in_key = |c: char| c.is_alphanumeric() || c == '_';
        for (at, lead) in text.match_indices(['.', '\'', '"']) {
            let (before, rest) = text.split_at(at + lead.len());
            let (key, after) = rest.split_at(rest.find(|c| !is_in_key(c)).unwrap_or(rest.len()));
            let following = match lead {
                "." => Some(after),
                quote => after.strip_prefix(quote).and_then(|it| it.strip_prefix(']')),
            };
            if !key.is_empty() && following.is_some_and(|it| it.starts_with(['.', '['])) {
                let language = self.language;
                keys.push((key, move |other: &str| {
                    Self::new(language, &[before, other, after].concat())
                }));
            }
        }
        keys
    }

    fn literal(&self, value: &Json) -> String {
        match self.language {
            Language::JsonPath => value.node().compact(),
            Language::XPath if Number::parse(value.node().raw()).is_some() => value.to_string(),
            Language::XPath => xpath_string(&value.text()),
            Language::Regex => format!("(?:{})", self.escape(&value.text())),
        }
    }

    fn escape(&self, text: &str) -> String {
        let mut escaped = String::new();
        for character in text.chars() {
            // JSONPath and regular expressions share this escape. XPath has none.
            if self.language != Language::XPath
                && character.is_ascii()
                && !character.is_alphanumeric()
            {
                escaped += &format!("\\u{:04x}", u32::from(character));
            } else {
                escaped.push(character);
            }
        }
        escaped
    }

    /// Refuses broken syntax, and a language whose feature is off.
    pub(crate) fn check(&self, span: Span) -> Result<(), Diagnostic> {
        let (language, written) = (self.language, &self.written);
        if written.len() > MAX_BYTES
            || written.matches(['(', '[']).count() > MAX_BRACKETS && language != Language::Regex
        {
            let message = format!(
                "this {language} is past the limit of {MAX_BYTES} bytes or {MAX_BRACKETS} brackets"
            );
            return Err(Diagnostic::new(span, message).help("split it into several checks"));
        }
        let text = self.fill(&mut |_| Json::parse("1").ok()).unwrap_or_default();
        let help = match language {
            Language::JsonPath => {
                "write it as in `$.users[0].role` or `$.users[?@.id == 1].role`; with no `$.`, it is a dotted path"
            }
            Language::XPath => "write it as in `//order[@id='7']/total`",
            Language::Regex => {
                "write it as in `^INV-\\d+$`; look-around and backreferences are not available"
            }
        };
        match language.check(&text) {
            Some(Ok(())) => Ok(()),
            Some(Err(why)) => {
                Err(Diagnostic::new(span, format!("`{written}` is not a usable {language}: {why}"))
                    .help(help))
            }
            None => {
                let feature = language.feature();
                let message =
                    format!("this {language} needs the feature `{feature}` of runbook-harness");
                Err(Diagnostic::new(span, message)
                    .help(format!("run `cargo add --dev runbook-harness --features {feature}`")))
            }
        }
    }
}

/// XPath has no escapes, so a string with both kinds of quote is put together.
fn xpath_string(text: &str) -> String {
    if text.contains('\'') {
        format!("concat('{}')", text.replace('\'', "', \"'\", '"))
    } else {
        format!("'{text}'")
    }
}

/// Cuts a path at its string literals and its names.
fn split_path(mut text: &str, language: Language) -> Vec<Part> {
    // After an operand, `<` compares, as in `[b<c and d>1]`.
    let awaits_operand =
        |before: &str| before.trim_end().ends_with(['=', '(', '[', ',', '<', '>', ':']);
    let mut parts = Vec::new();
    while let Some((start, quote)) = text.char_indices().find(|(_, c)| matches!(c, '\'' | '"')) {
        let (mut is_escaped, inner) = (false, &text[start + 1..]);
        let end = inner.find(|character| {
            let closes = character == quote && !is_escaped;
            is_escaped = character == '\\' && !is_escaped && language == Language::JsonPath;
            closes
        });
        let Some(end) = end else { break };
        parts.extend(split_names(&text[..start], awaits_operand));
        parts.push(Part::Quoted(quote, split_names(&inner[..end], |_| true)));
        text = &inner[end + 1..];
    }
    parts.extend(split_names(text, awaits_operand));
    parts
}

/// `may_follow` says whether a name can stand after that text.
fn split_names(text: &str, may_follow: impl Fn(&str) -> bool) -> Vec<Part> {
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || " _-+".contains(c));
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices('<') {
        if let Some((name, rest)) = strip_name(&text[at..])
            && is_plain(name)
            && !text.contains(&format!("</{name}>"))
            && may_follow(&text[..at])
        {
            parts.push(Part::Code(text[start..at].to_owned()));
            parts.push(Part::Name(name.to_owned()));
            start = text.len() - rest.len();
        }
    }
    parts.push(Part::Code(text[start..].to_owned()));
    parts
}

/// As it was written.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::JsonPath => "JSONPath",
            Self::XPath => "XPath",
            Self::Regex => "regular expression",
        })
    }
}
