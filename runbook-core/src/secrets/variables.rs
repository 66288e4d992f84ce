//! Searches what the user has set. There a word under a secret's name is the secret itself, and
//! never a message about it.

use super::in_json;
use super::named::{self, Found};
use super::names::{NameKind, split_words};
use super::words::{is_number, is_one_of, is_readable, is_uuid, is_word, looks_generated, pieces};

/// From this length, a value that does not read as words is taken for a secret.
const OPAQUE_LENGTH: usize = 12;

const SHORTEST_INHERITED: usize = 8;

/// By the variable's name, and by the shapes and names inside its value.
pub(super) fn search(name: &str, value: &str, found: Found<'_>) {
    let value = value.trim();
    let kind = NameKind::of(name);
    let is_whole = match kind {
        NameKind::Plain | NameKind::Description => {
            named::search(kind, value, found);
            false
        }
        // The shell's own, which hold folders.
        _ if is_one_of(name, "PWD OLDPWD") || name.ends_with("_PWD") && value.starts_with('/') => {
            false
        }
        NameKind::Password | NameKind::Authorization => true,
        _ => !is_setting(value),
    };
    if is_whole && !named::is_non_value(value) {
        found(named::without_scheme(kind, value));
        if kind == NameKind::Cookie {
            named::search(kind, value, found);
        }
    }
    in_json::search_json_or_text(value, found);
}

/// For a variable that the process has inherited. There short values are mostly switches, and a
/// word under a doubtful name is a setting, as in `DESKTOP_SESSION=cinnamon`.
pub(super) fn search_inherited(name: &str, value: &str, found: Found<'_>) {
    let is_password =
        NameKind::of(name) >= NameKind::Password || name.ends_with("PASS") || name.ends_with("PWD");
    search(name, value, &mut |secret| {
        let is_setting = !is_password && secret == value && is_word(secret);
        if secret.len() >= SHORTEST_INHERITED && !is_setting {
            found(secret);
        }
    });
}

/// A switch or a small number.
fn is_setting(value: &str) -> bool {
    is_one_of(value, "on off yes no") || is_number(value) && value.len() < named::PIN_DIGITS
}

/// Whatever the name: a long value that is not words, and the key in the path of a webhook's URL.
pub(super) fn search_opaque(name: &str, value: &str, found: Found<'_>) {
    let value = value.trim();
    if let Some((_scheme, rest)) = value.split_once("://") {
        for segment in rest.split(['/', '?', '&', '=', '#']).skip(1) {
            if looks_generated(segment) {
                found(segment);
            }
        }
        return;
    }
    let names_an_id = split_words(name).last().is_some_and(|last| is_one_of(last, "id uuid"));
    // `--var tenant=<a UUID>` names a record, but `LICENSE=<a UUID>` in a dotenv file may be a key.
    let is_record = is_uuid(value) && name.contains(char::is_lowercase);
    let is_json = value.starts_with(['{', '[']);
    let has_long_number =
        pieces(value).any(|piece| piece.len() >= OPAQUE_LENGTH && is_number(piece));
    let is_opaque = value.len() >= OPAQUE_LENGTH && (has_long_number || !is_readable(value));
    if is_opaque && !names_an_id && !is_record && !is_json {
        found(value);
    }
}
