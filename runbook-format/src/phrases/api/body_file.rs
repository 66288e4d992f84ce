//! ``The body is the file `_files/a.pdf` ``.

use std::sync::{Arc, OnceLock};

use crate::phrases::cursor::Cursor;

/// The file that a body must equal.
#[derive(Debug, Clone)]
pub struct BodyFile {
    /// From the runbook's folder.
    pub path: String,
    /// The runner reads it for the first pass that needs it, since the matcher reads no files.
    pub content: Arc<OnceLock<Vec<u8>>>,
}

pub(super) fn body_is_file(cursor: &mut Cursor<'_>) -> Option<BodyFile> {
    cursor.any_of(&["the body is the file", "the body equals the file"])?;
    Some(BodyFile { path: cursor.code()?.trim().to_owned(), content: Arc::default() })
}
