//! What the set-up function is given.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;

use runbook_core::json::Json;
use runbook_format::pattern::is_built_in;
use serde::Serialize;

use crate::runtime::Teardowns;
use crate::{Error, Result};

pub(crate) type SetUpFunction = dyn Fn(Run) -> Pin<Box<dyn Future<Output = Result>>> + Send + Sync;

/// Names and their values.
pub(super) type Values = Vec<(String, Json)>;

/// The set-up of a whole run. See [`Harness::set_up`](crate::Harness::set_up).
pub struct Run {
    pub(super) unique: String,
    pub(super) values: Rc<RefCell<Values>>,
    pub(super) teardowns: Teardowns,
}

impl Run {
    /// Letters and digits that no other run has.
    pub fn unique(&self) -> &str {
        &self.unique
    }

    /// Gives `<name>` a value in every pass. Under nextest the set-up has a process of its own, so
    /// this is the only way to hand something on.
    pub fn bind(&self, name: &str, value: impl Serialize) -> Result {
        if is_built_in(name) {
            return Err(Error::blocked(format!(
                "cannot bind `<{name}>`: that name is built in; choose another"
            )));
        }
        self.values.borrow_mut().push((name.to_owned(), Json::of(value)?));
        Ok(())
    }

    /// Awaits `teardown` after the last pass. The last one given goes first. It also runs if the
    /// set-up fails, and after Ctrl-C. Its failure fails the run.
    pub fn teardown(&self, teardown: impl AsyncFnOnce() -> Result + 'static) {
        self.teardowns.push_async(teardown);
    }
}
