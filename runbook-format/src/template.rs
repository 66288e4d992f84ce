//! Text with `<names>` in it.

use std::collections::BTreeSet;
use std::fmt;

use runbook_core::json::{self, Node};

/// A longer stretch in angle brackets is text.
const MAX_NAME_BYTES: usize = 200;

/// A stretch of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Plain text.
    Text(&'a str),
    /// A name, without its angle brackets.
    Name(&'a str),
}

impl<'a> Piece<'a> {
    fn name(self) -> Option<&'a str> {
        match self {
            Self::Name(name) => Some(name),
            Self::Text(_) => None,
        }
    }
}

/// Cuts `text` at its names. A `<tag>` that the text also closes is markup, and no name.
fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut closed = BTreeSet::new();
    for after_bracket in text.split('<').skip(1) {
        if let Some((tag, _)) = after_bracket.strip_prefix('/').and_then(|it| it.split_once('>')) {
            closed.insert(tag);
        }
    }
    let name_at = move |text| strip_name(text).filter(|(name, _)| !closed.contains(name));
    std::iter::from_fn(move || {
        if let Some((name, rest)) = name_at(text) {
            text = rest;
            return Some(Piece::Name(name));
        }
        let mut starts = text.match_indices('<').map(|(at, _)| at);
        let end = starts.find(|&at| name_at(&text[at..]).is_some()).unwrap_or(text.len());
        let (piece, rest) = text.split_at(end);
        text = rest;
        (!piece.is_empty()).then_some(Piece::Text(piece))
    })
}

/// Each name in `text`, as often as it stands.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(Piece::name)
}

/// The name that `text` starts with, and what follows it. Tags, a URL and an e-mail
/// address also stand in angle brackets, and are no names.
pub(crate) fn strip_name(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('<')?;
    let end = inner.bytes().take(MAX_NAME_BYTES).position(|byte| b"<>\n".contains(&byte))?;
    let (name, rest) = inner.split_at(end);
    let is_address =
        name.contains(':') && name.contains("://") || name.contains('@') && !name.contains(' ');
    let is_tag = name.ends_with('/') || name.contains('=');
    (name.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !is_address && !is_tag)
        .then_some((name, rest.strip_prefix('>')?))
}

/// The name and the path of `<billing>/invoices`.
pub(crate) fn strip_service(target: &str) -> Option<(&str, &str)> {
    strip_name(target).filter(|(_, path)| path.starts_with('/'))
}

/// JSON text in which each `<name>` that stands in no string has been made one.
pub fn quote_bare_names(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    for part in json::split_strings(text) {
        if part.starts_with('"') {
            quoted += part;
            continue;
        }
        for piece in pieces(part) {
            match piece {
                Piece::Text(text) => quoted += text,
                Piece::Name(name) => quoted += &json::quote(&format!("<{name}>")),
            }
        }
    }
    quoted
}

/// Whether `text` is JSON once its names have values.
pub(crate) fn is_json_with_names(text: &str) -> bool {
    // A name may also be part of a number, as in `-<amount>`.
    Node::parse(&quote_bare_names(text)).is_ok()
        || Node::parse(&Template::new(text).with_names_as("1")).is_ok()
}

/// Whether a `<name>` with no value is plain text in the runbook `source`. That holds for a tag
/// that needs no closing one, such as `<br>`, and after a letter, as in `Vec<String>`.
pub fn is_plain_text(name: &str, source: &str) -> bool {
    // Not `link`, `input` or `source`, which make as good names.
    const TAGS: &str = "a b i u p s br hr wbr img li ul ol td tr th em strong div span svg script iframe \
        html h1 h2 h3 h4 h5 h6 blink marquee";
    const BOOLEAN_ATTRIBUTES: &str =
        "disabled checked selected required readonly hidden open async defer controls";
    let is_among = |word: &str, list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    if is_among(name, TAGS)
        || name.split_once(' ').is_some_and(|(_, last)| is_among(last, BOOLEAN_ATTRIBUTES))
    {
        return true;
    }
    let follows_letter = |at: usize| {
        let mut before = source[..at].chars().rev();
        // The `n` of `\n` is no letter.
        before.next().is_some_and(char::is_alphabetic) && before.next() != Some('\\')
    };
    source.match_indices(&format!("<{name}>")).all(|(at, _)| follows_letter(at))
}

/// A text whose names are filled in at run time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Template(Vec<OwnedPiece>);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum OwnedPiece {
    Text(String),
    Name(String),
}

impl Template {
    /// Finds the names in `text`.
    pub fn new(text: &str) -> Self {
        Self::decode(text, str::to_owned)
    }

    /// The same, where `\u003cb>` is the text `<b>`, `\u007b` is `{` and `\u0024` is `$`. With no
    /// closing bracket to go with it, an escape stays, so that JSON's own can be searched for.
    pub fn with_escapes(text: &str) -> Self {
        Self::decode(text, |piece| {
            let mut piece = piece.replace("\\u0024", "$");
            for (escape, opening, closing) in [("\\u003c", "<", '>'), ("\\u007b", "{", '}')] {
                if piece.contains(closing) {
                    piece = piece.replace(escape, opening);
                }
            }
            piece
        })
    }

    /// A text in which angle brackets mean nothing.
    pub fn literal(text: &str) -> Self {
        Self(vec![OwnedPiece::Text(text.to_owned())])
    }

    /// From a JSON string with its quotes. Names are found before escapes are read, so that
    /// `\u003c` is always text.
    pub fn from_json_string(raw: &str) -> Self {
        let inner = raw.get(1..raw.len().saturating_sub(1)).unwrap_or_default();
        Self::decode(inner, |text| json::unescape(text).unwrap_or(text.into()).into_owned())
    }

    fn decode(text: &str, decode: impl Fn(&str) -> String) -> Self {
        if !text.is_empty() && !text.contains('<') {
            return Self(vec![OwnedPiece::Text(decode(text))]);
        }
        let owned = pieces(text).map(|piece| match piece {
            Piece::Text(text) => OwnedPiece::Text(decode(text)),
            Piece::Name(name) => OwnedPiece::Name(decode(name)),
        });
        Self(owned.collect())
    }

    /// The text and the names, in order.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        self.0.iter().map(|piece| match piece {
            OwnedPiece::Text(text) => Piece::Text(text),
            OwnedPiece::Name(name) => Piece::Name(name),
        })
    }

    /// Each name, as often as it stands.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.pieces().filter_map(Piece::name)
    }

    /// The text, with what `value` gives for each name.
    pub fn fill<E>(&self, mut value: impl FnMut(&str) -> Result<String, E>) -> Result<String, E> {
        let pieces = self.pieces().map(|piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Name(name) => value(name),
        });
        pieces.collect()
    }

    /// The text, with `stand_in` in the place of each name.
    pub(crate) fn with_names_as(&self, stand_in: &str) -> String {
        let pieces = self.pieces().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Name(_) => stand_in,
        });
        pieces.collect()
    }

    /// The text as a runbook would have it, where `escape` keeps plain text from being misread.
    pub fn written(&self, escape: impl Fn(&str) -> String) -> String {
        let pieces = self.pieces().map(|piece| match piece {
            Piece::Text(text) => escape(text),
            Piece::Name(name) => format!("<{name}>"),
        });
        pieces.collect()
    }

    /// The same, with `name` wherever its plain text has `value`.
    #[must_use]
    pub fn with_name_for(&self, value: &str, name: &str) -> Self {
        let mut pieces = Vec::new();
        for piece in &self.0 {
            match piece {
                OwnedPiece::Text(text) if !value.is_empty() && text.contains(value) => {
                    for (index, part) in text.split(value).enumerate() {
                        if index > 0 {
                            pieces.push(OwnedPiece::Name(name.to_owned()));
                        }
                        if !part.is_empty() {
                            pieces.push(OwnedPiece::Text(part.to_owned()));
                        }
                    }
                }
                other => pieces.push(other.clone()),
            }
        }
        Self(pieces)
    }

    /// The name, if the text is one name and nothing else.
    pub fn as_name(&self) -> Option<&str> {
        match self.0.as_slice() {
            [OwnedPiece::Name(name)] => Some(name),
            _ => None,
        }
    }

    /// The text, if it holds no name.
    pub fn as_text(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [OwnedPiece::Text(text)] => Some(text),
            _ => None,
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for piece in self.pieces() {
            match piece {
                Piece::Text(text) => f.write_str(text)?,
                Piece::Name(name) => write!(f, "<{name}>")?,
            }
        }
        Ok(())
    }
}
