//! Which names say that their value is a secret.

/// Whether a name, key or header says that its value is a secret.
pub fn is_sensitive(name: &str) -> bool {
    const WORDS: [&str; 5] = ["token", "secret", "passw", "passphrase", "authorization"];
    let name = name.to_ascii_lowercase();
    let is_of_a_kind = |before: &str| {
        ["api", "access", "private"]
            .iter()
            .any(|kind| before.trim_end_matches(['_', '-', ' ']).ends_with(kind))
    };
    (WORDS.iter().any(|word| name.contains(word))
        || name.contains("key")
            && name.match_indices("key").any(|(at, _)| is_of_a_kind(&name[..at])))
        && !matches!(&*name, "token_type" | "tokentype")
}

/// A wider rule, for a variable or a setting, whose last word may also be `key`, `pass` or `pwd`.
pub fn names_a_secret(name: &str) -> bool {
    let is_last_word = |word: &&str| {
        let Some((before, end)) = name.split_at_checked(name.len().saturating_sub(word.len()))
        else {
            return false;
        };
        end.eq_ignore_ascii_case(word)
            && (end.starts_with(char::is_uppercase) || !before.ends_with(char::is_alphabetic))
    };
    is_sensitive(name) || ["key", "pass", "pwd"].iter().any(is_last_word)
}

/// A narrower rule, for what is stored and read back: `tokens` is what a language model counts in.
#[cfg(feature = "stored")]
pub(crate) fn is_credential(key: &str) -> bool {
    const ENDINGS: [&str; 13] = [
        "token",
        "secret",
        "secrets",
        "password",
        "passwords",
        "passwd",
        "passphrase",
        "authorization",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "cookie",
    ];
    let key = key.to_ascii_lowercase().replace(['_', '-', ' '], "");
    // A file's path is no name of a value.
    !key.contains('/') && ENDINGS.iter().any(|end| key.ends_with(end))
}
