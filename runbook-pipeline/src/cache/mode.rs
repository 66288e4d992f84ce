//! How a run uses its recordings, and how one call does.

use crate::{Error, ErrorKind};

/// How a run uses recordings. Unless the code sets it, `RUNBOOKS_CACHE` does, with the words below.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cache {
    /// `record`, the default under Cargo, or if a folder is named: replays what is recorded, and records the rest.
    Record,
    /// `replay`, the default where `CI` is set: a missing recording fails, and makes no call.
    Replay,
    /// `off`, the default otherwise: everything runs, and nothing is read or written.
    Off,
    /// `from:<unit>`: records anew that unit, what holds it, and each call that starts after it.
    From(String),
}

impl Cache {
    /// `default` is for where neither `RUNBOOKS_CACHE` nor `CI` is set.
    pub(crate) fn from_environment(default: Self) -> Result<Self, Error> {
        let variable = |name| std::env::var(name).unwrap_or_default().trim().to_owned();
        let is_ci = !matches!(&*variable("CI").to_lowercase(), "" | "0" | "false" | "no");
        let text = variable("RUNBOOKS_CACHE");
        let (word, unit) = text.split_once(':').unwrap_or((&text, ""));
        match (&*word.trim().to_lowercase(), unit.trim()) {
            ("", "") if is_ci => Ok(Self::Replay),
            ("", "") => Ok(default),
            ("record", "") => Ok(Self::Record),
            ("replay", "") => Ok(Self::Replay),
            ("off", "") => Ok(Self::Off),
            ("from", unit) => Ok(Self::From(unit.to_owned())),
            _ => Err(ErrorKind::Usage.because(format_args!(
                "RUNBOOKS_CACHE must be record, replay, off or from:<unit>, not \"{text}\""
            ))),
        }
    }
}

/// What the cache does about one call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CachePolicy {
    /// Its output is recorded and replayed.
    Recorded,
    /// Its code runs, and may ask a model. Under [`Cache::Replay`] it runs only if a recording shows
    /// that it does its asking through turns or other units.
    Costly,
    /// Its code runs.
    Live,
    /// Its code runs, and so does that of the units around it.
    Volatile,
}
