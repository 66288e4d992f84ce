//! Ctrl-C.

use runbook_runner::Cancel;
use runbook_runner::signals::{self, StopRequest};

use crate::exit::{Exit, Result};
use crate::output;

/// The first Ctrl-C lets Cleanup run, and the second ends the process.
pub(crate) fn cancel_on_signals(cancel: &Cancel) -> Result<()> {
    cancel_and(cancel, say_cleaning_up)
}

/// The same, and calls `after_cancel` in place of the message.
pub(super) fn cancel_and(cancel: &Cancel, after_cancel: impl Fn() + Send + 'static) -> Result<()> {
    let cancel = cancel.clone();
    signals::watch(move |request| match request {
        StopRequest::First => {
            cancel.cancel();
            after_cancel();
        }
        StopRequest::Repeated => std::process::exit(Exit::Interrupted as i32),
    })?;
    Ok(())
}

pub(super) fn say_cleaning_up() {
    output::note(format_args!("\n{}", signals::CLEANING_UP));
}
