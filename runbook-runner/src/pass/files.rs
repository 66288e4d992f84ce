//! Reads a file that a request sends, or that a reply is compared with.

use runbook_format::Attachment;
use runbook_format::phrases::api::{Check, Checks};

use super::context::PassContext;
use crate::{Error, Result};

/// The content of a file of the project, by its path from the runbook's folder.
pub(super) fn read(context: &PassContext, path: &str) -> Result<Vec<u8>> {
    read_to("upload", context, path)
}

/// Reads the files that `checks` compare a body with, unless another pass has.
pub(super) fn read_expected(context: &PassContext, checks: &Checks) -> Result {
    for phrase in &checks.phrases {
        if let Check::BodyIsFile(file) = &phrase.value
            && file.content.get().is_none()
        {
            let content = read_to("read", context, &file.path).map_err(|it| it.at(phrase.span))?;
            file.content.get_or_init(|| content);
        }
    }
    Ok(())
}

fn read_to(verb: &str, context: &PassContext, path: &str) -> Result<Vec<u8>> {
    let file = Attachment::new(&context.runbook, path);
    file.read()
        .map_err(|error| Error::blocked(format!("cannot {verb} {}: {error}", file.path.display())))
}
