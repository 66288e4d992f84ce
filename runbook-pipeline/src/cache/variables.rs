//! The environment variables on which an output may depend.

use std::path::Path;

use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_core::stored::Digest;

/// The last words of names that say where something is, which differs between machines.
const PLACES: [&str; 10] =
    ["URL", "URI", "HOST", "PORT", "ADDR", "ADDRESS", "ENDPOINT", "PROXY", "DIR", "HOME"];

/// The first words of those that the tools around a run set.
const OF_TOOLS: [&str; 5] = ["CARGO", "RUST", "NEXTEST", "RUNBOOKS", "CI"];

/// Whether a recording notes the variable. CI must replay without credentials and servers.
pub(super) fn may_decide_output(name: &str, secrets: &Secrets) -> bool {
    let (first, last) = (name.split('_').next(), name.rsplit('_').next());
    let value = std::env::var(name).unwrap_or_default();
    !(is_secret_name(name)
        || name == "PATH"
        || last.is_some_and(|word| word == "KEY" || PLACES.contains(&word))
        || first.is_some_and(|word| OF_TOOLS.contains(&word))
        || secrets.mask(&value) != value)
}

/// `None` if it is not set, or is a URL. Of an absolute path, only the file's name is the same on
/// each machine.
pub(super) fn digest_of_variable(name: &str) -> Option<Digest> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
    let is_one_word = !value.contains(char::is_whitespace);
    let path = Path::new(&value);
    if is_one_word && value.contains("://") {
        None
    } else if is_one_word && path.is_absolute() {
        Some(Digest::of([path.file_name()?.as_encoded_bytes()]))
    } else {
        Some(Digest::of([value]))
    }
}
