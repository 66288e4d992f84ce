//! The tree of a run's calls.

mod call;
mod drawing;
mod node;
mod secret_mark;
mod telemetry;

pub use call::{Call, Part, Status};
pub(crate) use node::{CallNode, RecordingRef, Sample};
pub(crate) use secret_mark::SecretMark;
pub use telemetry::{Telemetry, Tokens, Totals};
