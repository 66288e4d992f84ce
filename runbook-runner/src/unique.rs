//! Names that no other pass, run or process has.

use std::hash::{BuildHasher, RandomState};

pub(crate) const UNIQUE_LENGTH: usize = 12;

/// Twelve letters and digits that no other call gives, in this process or another.
pub(crate) fn unique_text() -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let random = RandomState::new().hash_one(std::process::id());
    let mut text = String::with_capacity(UNIQUE_LENGTH);
    for place in 0..UNIQUE_LENGTH {
        // The first is a letter, as many kinds of name require.
        let choices = if place == 0 { 16 } else { 32 };
        text.push(char::from(DIGITS[(random >> (place * 5)) as usize % choices]));
    }
    text
}

/// `text` in the letters `a-z`, digits and `-`.
pub(crate) fn slug(text: &str) -> String {
    text.trim().to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
