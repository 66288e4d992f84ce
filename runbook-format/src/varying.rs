//! Which values of a reply differ from run to run, so that a runbook can state only their type.

use crate::ordered::Ordered;

/// The last word of `created_at`, `createdAt` or `created-at`, in small letters.
pub fn last_word(key: &str) -> String {
    let piece =
        key.rsplit(['_', '-', ' ', '.']).find(|piece| !piece.is_empty()).unwrap_or_default();
    let mut start = 0;
    let mut follows_small_letter = false;
    for (at, c) in piece.char_indices() {
        if c.is_uppercase() && follows_small_letter {
            start = at;
        }
        follows_small_letter = c.is_lowercase();
    }
    piece[start..].to_lowercase()
}

/// Such as `id`, `order_id` and `orderId`.
pub fn is_id_key(key: &str) -> bool {
    matches!(last_word(key).as_str(), "id" | "ids" | "uuid" | "guid" | "pk" | "etag")
}

/// Such as `created_at`, `last_modified` and `uptime`.
pub fn is_time_key(key: &str) -> bool {
    const WORDS: &str = "at time timestamp ts date created updated modified expires expiry exp iat \
        uptime duration elapsed took latency";
    let last = last_word(key);
    WORDS.split(' ').any(|word| word == last)
}

/// Whether some run of letters and digits in `text` is no word, number or name in camel case.
pub fn has_a_random_part(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|part| {
        let breaks = |pair: &&[u8]| {
            pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
                || pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
        };
        part.len() >= 12 && part.as_bytes().windows(2).filter(breaks).count() * 5 >= part.len()
    })
}

/// A time, or a long run of letters and digits, as a uuid or a token is.
pub fn looks_generated(text: &str) -> bool {
    let is_token = text.len() >= 20
        && text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.=+/".contains(c));
    is_token || text.contains(':') && matches!(Ordered::parse(text), Some(Ordered::Time(_)))
}
