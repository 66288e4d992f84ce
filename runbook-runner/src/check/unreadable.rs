//! Why a part of a reply cannot be read.

use std::fmt;

use runbook_core::json::{self, Node};

/// Why a part of a reply cannot be read as a check needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// There is no header of this name.
    NoHeader(String),
    /// The header of this name is not text.
    HeaderNotUtf8(String),
    /// The body has a content coding that cannot be undone.
    UnknownCoding(String),
    /// The body declares a charset that is not known.
    UnknownCharset(String),
    /// This build leaves out what could decode the body.
    NeedsFeature {
        /// The content coding, or the charset.
        encoding: String,
        /// The Cargo feature.
        feature: &'static str,
    },
    /// The body declares no other charset, and is not UTF-8.
    BodyNotUtf8(std::str::Utf8Error),
    /// The body is not in this charset, which it declares.
    BodyNotInCharset(String),
    /// The body looks like UTF-16, and does not say so.
    UndeclaredUtf16,
    /// An absence is to be shown, and the body holds bytes that no text has.
    BodyNotText,
    /// JSON is needed, and there is no body.
    EmptyBody,
    /// JSON is needed, and the body is something else.
    NotJson(json::Error),
    /// A line of NDJSON is not JSON.
    LineNotJson(usize, json::Error),
    /// Events are needed, and the body has this other type.
    NoEventStream(String),
    /// XML or HTML is needed. This says what is wrong with the body.
    NotMarkup(String),
    /// The `Link` header is not as RFC 8288 has it.
    BrokenLinkHeader,
    /// A path or a regular expression cannot be applied. This says why.
    Expression(String),
}

/// The text of a body as JSON.
pub(crate) fn parse_body(text: &str) -> Result<Node<'_>, Unreadable> {
    match text {
        "" => Err(Unreadable::EmptyBody),
        text => Node::parse(text).map_err(Unreadable::NotJson),
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoHeader(name) => write!(f, "there is no `{name}` header"),
            Self::HeaderNotUtf8(name) => write!(f, "the `{name}` header is not UTF-8"),
            Self::UnknownCoding(name) => {
                write!(f, "the body cannot be read: its content coding `{name}` is not known")
            }
            Self::UnknownCharset(name) => {
                write!(f, "the body cannot be read: its charset `{name}` is not known")
            }
            Self::NeedsFeature { encoding, feature } => write!(
                f,
                "the body is in `{encoding}`, which needs the feature `{feature}` of runbook-harness"
            ),
            Self::BodyNotUtf8(error) => write!(f, "the body is not UTF-8: {error}"),
            Self::BodyNotInCharset(name) => {
                write!(f, "the body is not in `{name}`, the charset that it declares")
            }
            Self::UndeclaredUtf16 => {
                f.write_str("the body looks like UTF-16, but does not declare that charset")
            }
            Self::BodyNotText => f.write_str(
                "the body is not text, so a search cannot prove that something is absent \
                     from it",
            ),
            Self::EmptyBody => f.write_str("the body is empty, so it is not JSON"),
            Self::NotJson(error) => write!(f, "the body is not JSON: {error}"),
            Self::LineNotJson(line, error) => {
                write!(f, "line {line} of the body is not JSON: {error}")
            }
            Self::NoEventStream(other) if other.is_empty() => {
                f.write_str("expected the content type `text/event-stream`, but there is none")
            }
            Self::NoEventStream(other) => {
                write!(f, "expected the content type `text/event-stream`, got `{other}`")
            }
            Self::NotMarkup(why) => write!(f, "an XPath needs XML or HTML, but {why}"),
            Self::BrokenLinkHeader => {
                f.write_str("the `link` header is not a list of `<url>; rel=…`")
            }
            Self::Expression(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Unreadable {}
