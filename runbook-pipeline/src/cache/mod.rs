//! Which calls are recorded, under which key, and when a recording is still valid.

mod context;
mod declared;
mod entry;
mod fresh;
mod grounds;
mod hidden;
mod migration;
mod mode;
mod nested;
mod recording;
mod review;
mod samples;
mod store;
mod variables;

pub(crate) use context::{CacheContext, CurrentUnits};
pub(crate) use entry::CacheEntry;
pub(crate) use fresh::FreshKeys;
pub use mode::Cache;
pub(crate) use mode::CachePolicy;
pub(crate) use store::RecordingStore;
