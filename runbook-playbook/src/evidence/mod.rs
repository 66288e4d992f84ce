//! The record of a run. It is read from the journal, so a run that was killed has one too.

mod model;
mod text;

pub use model::{
    Approval, Call, Cell, Ending, Evidence, Header, Outcome, Phase, Reading, State, StepRecord,
    StepState, Verification,
};
pub(crate) use text::command_text;
