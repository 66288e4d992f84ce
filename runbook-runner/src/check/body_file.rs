//! ``The body is the file `_files/a.pdf` ``: equal byte for byte.

use runbook_core::diagnostic::Span;
use runbook_format::phrases::api::BodyFile;

use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::reply::Reply;

/// Neither side is shown, since bytes that are no text cannot be masked.
pub(super) fn compare(file: &BodyFile, reply: &Reply<'_>, span: Span) -> Option<Mismatch> {
    let mismatch = |kind| Mismatch::new(span, ReplyPath::of(ReplyPart::Body), kind);
    if let Some(why) = reply.still_coded {
        return Some(mismatch(MismatchKind::Unreadable(why.clone())));
    }
    let (path, body) = (&file.path, reply.body);
    let expected = match file.content.get() {
        Some(content) if content == body => return None,
        Some(content) => {
            let same = content.iter().zip(body).take_while(|(one, other)| one == other).count();
            format!("the {} bytes of {path} (the first {same} agree)", content.len())
        }
        None => format!("the bytes of {path}, which was not read"),
    };
    let actual = format!("{} bytes", body.len());
    Some(mismatch(MismatchKind::WrongValue).expected(expected).actual(actual.as_str().into()))
}
