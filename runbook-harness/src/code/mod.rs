//! What a user's functions see, and the threads that call them.

mod caller;
mod functions;
mod guard;
mod harness;
mod pass;
mod value;
mod worker;

use std::pin::Pin;

pub use caller::{Caller, RequestBuilder};
pub(crate) use functions::Function;
pub use functions::{Call, Functions, Module, Wait, state};
pub(crate) use guard::panic_since;
pub use harness::{Harness, Server};
pub use pass::Pass;
pub(crate) use pass::StepRequest;
pub(crate) use value::Value;
pub use value::{FromReply, FromValue};
pub(crate) use worker::{Bench, Worker, on_own_thread};

type LocalFuture<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;
