//! The phrases that api steps and ui steps share.

use std::time::Duration;

use http::Method;
use runbook_core::diagnostic::Diagnostic;

use super::cursor::Cursor;
use super::flow;
use super::statuses::Statuses;
use crate::Role;
use crate::request::Request;
use crate::syntax::Block;

/// ``Read-back: `GET /invoices/<id>` as admin returns 200``, or `is unchanged`.
pub(crate) struct ReadBackPhrase {
    pub(crate) request: Result<Request, Diagnostic>,
    pub(crate) account: Option<Role>,
    /// `None` for `is unchanged`.
    pub(crate) status: Option<Statuses>,
    /// The time of a `Within 5 seconds,` before it.
    pub(crate) within: Option<Duration>,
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
        let within = cursor.attempt(flow::within);
        cursor.any_of(&["read-back", "read back", "readback"])?;
        cursor.rest = cursor.rest.trim_start().strip_prefix(':')?;
        let line = cursor.code()?;
        let mut account = None;
        if cursor.words("as").is_some() {
            account = Some(Role::new(cursor.code().or_else(|| cursor.word())?));
        }
        cursor.any_of(&["then", "still"]);
        let span = cursor.span_of(line);
        let (mut request, mut status) = (Request::from_written_line(line, span), None);
        if cursor.any_of(&["is unchanged", "is still unchanged"]).is_none() {
            cursor.words("returns")?;
            status = Some(Statuses::read(cursor)?);
        } else if request.as_ref().is_ok_and(|request| request.method != Method::GET) {
            request = Err(Diagnostic::new(span, "only a `GET` can show that something is unchanged")
                .help("this is sent twice, and the bodies are compared; write `GET`, or `returns` and a status"));
        }
        Some(Self { request, account, status, within })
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
