//! `Follow redirects`.

use crate::phrases::cursor::Cursor;
use crate::request::Redirects;

pub(crate) fn follow_redirects(cursor: &mut Cursor<'_>) -> Option<Redirects> {
    cursor.words("follow")?;
    cursor.words("the");
    cursor.any_of(&["redirects", "redirect"])?;
    Some(Redirects::Follow)
}
