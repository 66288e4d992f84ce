//! The one result model. It is also what `.runbooks/runs` holds, one runbook on each line.

mod merge;
mod model;
mod observation;
mod trace;
mod trajectory;

pub(crate) use model::{APP_PANIC, VERSION};
pub use model::{CellResult, RunbookResult, Subject};
pub use observation::{Observation, ObservedBody};
pub use trace::{DesignFinding, Trace, TracedRequest, TracedSentence};
pub use trajectory::Trajectory;
