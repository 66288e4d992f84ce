//! Waiting for a user's function, within its time.

use std::sync::mpsc;
use std::time::Duration;

use super::guard::guarded;
use super::threads::{current_runtime, spawn_thread};
use crate::{Cancel, Error, Result};

/// An async function is stopped on its own thread. This is the time that it has to say so.
const GRACE: Duration = Duration::from_millis(500);

/// Sees a function's return value to its end, whether that is a future or not.
#[derive(Clone)]
pub struct Wait {
    pub(crate) limit: Duration,
    pub(crate) cancel: Cancel,
}

impl Wait {
    /// The result of a function that has just returned `returned`.
    pub fn finish<When, R: Returned<When>>(&self, returned: R) -> Result<R::Value> {
        returned.finish(self)
    }

    /// For Cleanup, which goes on after Ctrl-C.
    pub(crate) fn uncancellable(&self) -> Self {
        Self { limit: self.limit, cancel: Cancel::new() }
    }

    /// After this, a function is taken to block for ever.
    pub(crate) fn give_up_after(&self) -> Duration {
        self.limit + GRACE
    }

    pub(crate) fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        current_runtime().block_on(async {
            tokio::select! {
                biased;
                done = tokio::time::timeout(self.limit, future) => {
                    done.unwrap_or_else(|_| Err(self.timed_out()))
                }
                () = self.cancel.cancelled() => Err(Error::blocked(Cancel::MESSAGE)),
            }
        })
    }

    /// Runs one function that belongs to no pass, and waits for it.
    pub(crate) fn on_own_thread<T: Send + 'static>(
        &self,
        function: impl FnOnce(&Wait) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = mpsc::channel();
        let wait = self.clone();
        spawn_thread(move || drop(sender.send(guarded(|| function(&wait)))))?;
        answer.recv_timeout(self.give_up_after()).unwrap_or_else(|_| Err(self.timed_out()))
    }

    pub(crate) fn timed_out(&self) -> Error {
        Error::failed(format!("the function did not end within {:?}", self.limit)).help(
            "a function may take twice as long as a request; to allow more, raise \
                 `harness.timeoutSeconds` in the config",
        )
    }
}

/// What a function may return. A `bool` is left out: `false` would pass.
#[diagnostic::on_unimplemented(
    message = "a runbook's function returns `Result` or nothing, not `{Self}`",
    note = "fail by returning `Err`, or by a panic such as that of `assert!`"
)]
pub trait Returned<When> {
    type Value;

    fn finish(self, wait: &Wait) -> Result<Self::Value>;
}

pub struct Now;
pub struct Later;

impl Returned<Now> for () {
    type Value = ();

    fn finish(self, _: &Wait) -> Result {
        Ok(())
    }
}

impl<T, E: Into<Error>> Returned<Now> for Result<T, E> {
    type Value = T;

    fn finish(self, _: &Wait) -> Result<T> {
        self.map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Future<Output: Returned<Now>>> Returned<Later> for F {
    type Value = <F::Output as Returned<Now>>::Value;

    fn finish(self, wait: &Wait) -> Result<Self::Value> {
        wait.block_on(async { self.await.finish(wait) })
    }
}
