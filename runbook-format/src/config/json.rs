//! What all our JSON files share.

use runbook_core::diagnostic::Source;
use runbook_core::document::{Document, Field, Problems};

use crate::Error;
use crate::words::is_kebab_case;

/// Hands the top of the file to `read`, and fails if that reports any problem.
pub(crate) fn read_json<T>(
    source: &Source,
    read: impl FnOnce(&Field<'_>) -> T,
) -> Result<T, Error> {
    let document = Document::json(source).map_err(|problem| Error::in_file(source, &[problem]))?;
    let problems = Problems::default();
    let value = read(&Field::top(&document, &problems));
    if problems.is_empty() {
        Ok(value)
    } else {
        Err(Error::in_file(source, &problems.into_sorted()))
    }
}

/// The key of an entry, which names a role, case, context or viewport.
pub(super) fn name_of<'a>(entry: &Field<'a>) -> &'a str {
    if !is_kebab_case(entry.key()) {
        entry.problem_with_help("is not a valid name", "use only a-z, 0-9 and `-`");
    }
    entry.key()
}
