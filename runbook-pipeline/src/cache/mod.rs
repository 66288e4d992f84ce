//! Which calls are recorded, under which key, and when a recording is still valid.

mod context;
mod entry;
mod hidden;
mod mode;
mod nested;
mod recording;
mod review;
mod store;

pub(crate) use context::{CacheContext, CurrentUnits};
pub(crate) use entry::CacheEntry;
pub use mode::Cache;
pub(crate) use mode::CachePolicy;
pub(crate) use store::RecordingStore;
