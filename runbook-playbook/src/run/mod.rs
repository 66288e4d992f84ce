//! One run: the plan, the approval and the execution.

mod declared;
mod definition;
mod earlier;
mod execute;
mod handler;
mod masking;
mod plan;
mod rollback;
mod schedule;
mod state;
mod step;

pub(crate) use declared::code_of;
pub(crate) use definition::Definition;
pub use handler::Handler;
pub(crate) use handler::{Handlers, StepCode, boxed};
pub use plan::{Approved, Plan};
pub use step::{Read, Write};
