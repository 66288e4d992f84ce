//! The changes of a value that read like a leak, or like access that was refused before.

use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::varying::last_word;

use super::proposal::Attempt;

/// A value under such a key says who someone is, or what they may do.
const ACCESS_WORDS: &str = "role roles permission permissions scope scopes admin superuser staff tenant \
    owner ok success allowed authorized authenticated";
/// What an API puts in the place of a value that a role may not see.
const MASKS: [&str; 6] = ["***", "•••", "xxx", "redacted", "hidden", "masked"];

/// Whether a written value says that there is none.
pub(super) fn is_nothing(written: &str) -> bool {
    ["\"<absent>\"", "\"<empty>\"", "null", "[]"].contains(&written)
}

/// Fails with what follows the key in a message, if `new` must not take the place of `old`.
pub(super) fn refuse(key: &str, old: &Pattern, new: &str) -> Attempt<()> {
    let was = old.to_string().to_lowercase();
    let is_a_mask =
        matches!(old.kind, PatternKind::Text(_)) && MASKS.iter().any(|mask| was.contains(mask));
    let is_about_access =
        key.starts_with("can_") || ACCESS_WORDS.split(' ').any(|word| word == last_word(key));
    if is_nothing(new) {
        match key {
            "error" | "errors" => Err("is gone, so a refusal may have become a success".into()),
            _ => Ok(()),
        }
    } else if old.is_absent()
        || matches!(old.kind, PatternKind::Type(Type::Empty))
        || is_a_mask
        || was == "null" && new == "\"<not null>\""
    {
        Err(format!("was expected to be {old}, but has a value now, which may be a leak"))
    } else if is_about_access {
        Err(format!("has changed from {old} to {new}, which may mean more access"))
    } else {
        Ok(())
    }
}
