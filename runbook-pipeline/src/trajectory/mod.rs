//! The tree of a run's calls.

mod call;
mod drawing;
mod node;
mod telemetry;

pub use call::{Call, Part, Status};
pub(crate) use node::{CallNode, RecordingRef};
pub use telemetry::{Telemetry, Tokens, Totals};
