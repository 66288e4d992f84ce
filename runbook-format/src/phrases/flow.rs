//! The phrases that say when and how often something runs.

use std::time::Duration;

use super::cursor::Cursor;
use crate::text::Text;

/// `Wait 2 seconds`.
pub(crate) fn wait(cursor: &mut Cursor<'_>) -> Option<Duration> {
    cursor.any_of(&["wait for", "wait"])?;
    cursor.duration()
}

/// `Within 5 seconds,`, which leads into a claim.
pub(crate) fn within(cursor: &mut Cursor<'_>) -> Option<Duration> {
    cursor.words("within")?;
    let limit = cursor.duration()?;
    cursor.rest = cursor.rest.trim_start().trim_start_matches([',', ':']);
    Some(limit)
}

/// The `For each row` of `For each row:`.
pub(crate) fn for_each_row(cursor: &mut Cursor<'_>) -> Option<()> {
    cursor.words("for each row")?;
    cursor.rest.trim_start().starts_with(':').then_some(())
}

/// ``Include `_shared/shop.md` ``, but not ``Include `X-Tenant` in each request``.
pub(crate) fn include<'t>(cursor: &mut Cursor<'t>) -> Option<&'t str> {
    cursor.words("include")?;
    cursor.rest = cursor.rest.trim_start_matches(':');
    let path = cursor.code()?.trim();
    let is_shared_file = path.starts_with('_') && path.contains('/');
    (is_shared_file || path.to_ascii_lowercase().ends_with(".md")).then_some(path)
}

/// What `parser` reads at the start of `text`, and what follows it.
pub(crate) fn strip<T>(
    text: &str,
    parser: impl FnOnce(&mut Cursor<'_>) -> Option<T>,
) -> Option<(T, &str)> {
    let nowhere = Text::default();
    let mut cursor = Cursor::new(&nowhere, text);
    let found = parser(&mut cursor)?;
    Some((found, &text[text.len() - cursor.rest.len()..]))
}

/// The time of the `Within 5 seconds,` that `text` ends in, and the byte at which that starts.
pub(crate) fn ends_in_within(text: &str) -> Option<(Duration, usize)> {
    let start = text.to_ascii_lowercase().rfind("within")?;
    let (limit, rest) = strip(&text[start..], within)?;
    rest.trim().is_empty().then_some((limit, start))
}
