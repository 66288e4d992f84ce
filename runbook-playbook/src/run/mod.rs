//! One run: the plan, the approval and the execution.

mod definition;
mod handler;
mod plan;
mod schedule;
mod state;
mod step;

pub(crate) use definition::Definition;
pub use handler::Handler;
pub(crate) use handler::{Handlers, StepCode, boxed};
pub use plan::{Approved, Plan};
pub use step::{Read, Write};
