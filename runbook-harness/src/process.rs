//! What this process is told by its environment, and what tells it from others.

use std::hash::{BuildHasher, RandomState};

/// One of our own variables. An empty one is unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Which round of `cargo nextest run --stress-count` this process belongs to.
pub(crate) fn stress_iteration() -> Option<String> {
    variable("NEXTEST_STRESS_CURRENT").filter(|own| own != "none")
}

/// One of our own variables that is on or off.
pub(crate) fn switch(name: &str) -> Result<bool, runbook_format::Error> {
    match variable(name).map(|value| value.trim().to_lowercase()).as_deref() {
        None | Some("0" | "false" | "no") => Ok(false),
        Some("1" | "true" | "yes") => Ok(true),
        Some(other) => {
            Err(runbook_format::Error::new(format!("{name} must be 1 or 0, not \"{other}\"")))
        }
    }
}

/// `text` in the letters `a-z`, digits and `-`.
pub(crate) fn slug(text: &str) -> String {
    text.trim().to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

/// Nextest starts a process for each test, and gives those of one run this id.
pub(crate) fn nextest_run() -> Option<String> {
    variable("NEXTEST_RUN_ID")
}

/// Twelve letters and digits that no other call gives, in this process or another.
pub(crate) fn unique_text() -> String {
    const DIGITS: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
    let random = RandomState::new().hash_one(std::process::id());
    // The first is a letter, as many kinds of name require.
    let digit =
        |place: u32| DIGITS[(random >> (place * 5)) as usize % if place == 0 { 16 } else { 32 }];
    (0..12).map(|place| char::from(digit(place))).collect()
}
