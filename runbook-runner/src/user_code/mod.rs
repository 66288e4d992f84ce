//! What a user's functions see, and how they are called.

mod arguments;
mod block;
mod by_hand;
mod caller;
mod calls;
mod functions;
mod harness;
mod in_process;
mod launch;
#[cfg(feature = "ui")]
mod page;
mod pass;
mod state;
mod value;
mod worker;

pub use arguments::Call;
pub use block::Block;
pub use caller::{Caller, RequestBuilder};
pub(crate) use calls::UserCode;
pub use functions::{Functions, Module};
pub use harness::Harness;
pub use launch::{Launch, Logs};
#[cfg(feature = "ui")]
pub use page::Page;
pub use pass::Pass;
pub(crate) use pass::StepRequest;
pub use value::{FromReply, FromValue};
