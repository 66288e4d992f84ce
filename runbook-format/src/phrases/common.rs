//! The phrases that api steps and ui steps share.

use runbook_core::diagnostic::Diagnostic;

use super::cursor::Cursor;
use super::statuses::Statuses;
use crate::Role;
use crate::request::Request;
use crate::syntax::Block;

/// ``Read-back: `GET /invoices/<id>` as admin returns 200``.
pub(crate) struct ReadBackPhrase {
    pub(crate) request: Result<Request, Diagnostic>,
    pub(crate) account: Option<Role>,
    pub(crate) status: Statuses,
}

/// The words that end a paragraph and lead into a block.
#[derive(Clone, Copy)]
pub(crate) enum LeadIn {
    /// `with` or `with this body`, before a `json` block.
    With,
    /// `with exactly`, before a `json` block.
    WithExactly,
    /// `The body is` or `The body is exactly`, before a block of any kind.
    BodyIs,
}

impl ReadBackPhrase {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        cursor.any_of(&["read-back", "read back", "readback"])?;
        cursor.rest = cursor.rest.trim_start().strip_prefix(':')?;
        let line = cursor.code()?;
        let mut account = None;
        if cursor.words("as").is_some() {
            account = Some(Role::new(cursor.code().or_else(|| cursor.word())?));
        }
        cursor.any_of(&["then", "still"]);
        cursor.words("returns")?;
        let status = Statuses::read(cursor)?;
        Some(Self {
            request: Request::from_written_line(line, cursor.span_of(line)),
            account,
            status,
        })
    }
}

impl LeadIn {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let lead_in = if cursor.words("with").is_none() {
            cursor.words("the body is")?;
            cursor.words("exactly");
            Self::BodyIs
        } else if cursor.any_of(&["exactly these keys", "exactly this body", "exactly"]).is_some() {
            Self::WithExactly
        } else {
            cursor.words("this body");
            Self::With
        };
        matches!(cursor.rest.trim(), "" | ":").then_some(lead_in)
    }

    /// Whether these words can lead into `block`, which follows their paragraph.
    pub(crate) fn fits(self, block: Option<&Block>) -> bool {
        match self {
            Self::With | Self::WithExactly => block.is_some_and(|block| block.language == "json"),
            Self::BodyIs => block.is_some(),
        }
    }
}
