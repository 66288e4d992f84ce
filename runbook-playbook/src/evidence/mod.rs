//! The record of a run. It is read from the journal, so a run that was killed has one too.

mod model;
mod text;

pub use model::{
    Approval, Call, Ending, Evidence, Header, Outcome, Phase, Reading, State, StepRecord, StepState,
};
