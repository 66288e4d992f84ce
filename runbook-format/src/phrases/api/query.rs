//! The part of a response that a phrase is about.

use http::HeaderName;
use runbook_core::json::Path;

use crate::phrases::cursor::Cursor;

/// The part of a response that a phrase is about.
#[derive(Debug, Clone)]
pub enum Query {
    /// ``The `ETag` header``.
    Header(HeaderName),
    /// `The body`, as text, byte for byte.
    Body,
    /// The body as a code block can show it: with `\n` between its lines and none after the last.
    BodyLines,
    /// ``The text between `a` and `b` ``: each such stretch of the body.
    Between(String, String),
    /// `` `data.id` ``: the values at a path of a JSON body.
    Path(Path),
}

impl Query {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        if cursor.words("the body").is_some() {
            Some(Self::Body)
        } else if cursor.words("the text between").is_some() {
            let start = cursor.code()?;
            cursor.words("and")?;
            Some(Self::Between(start.into(), cursor.code()?.into()))
        } else if cursor.words("the").is_some()
            && let Some(name) = cursor.attempt(Cursor::header)
        {
            Some(Self::Header(name))
        } else {
            cursor.path().map(Self::Path)
        }
    }

    /// Whether its values are JSON. The others are text, which has no type.
    pub fn is_json(&self) -> bool {
        matches!(self, Self::Path(_))
    }
}
