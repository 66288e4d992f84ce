//! Printing that an output which is closed or full does not turn into a panic.

use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};

use libtest_mimic::Trial;
use runbook_format::Error;

const LOST: &str = "the output could not be written";

pub(crate) fn to_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub(crate) fn to_stdout(line: impl Display) -> Result<(), Error> {
    writeln!(io::stdout(), "{line}").map_err(|error| Error::new(format!("{LOST}: {error}")))
}

/// Runs and prints the trials, and says whether none failed. libtest-mimic panics when it cannot
/// write, as after `| head`.
pub(crate) fn run_trials(
    printing: &libtest_mimic::Arguments,
    trials: Vec<Trial>,
) -> Result<bool, Error> {
    let usual_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|place| place.file().contains("libtest-mimic")) {
            usual_hook(info);
        }
    }));
    match panic::catch_unwind(AssertUnwindSafe(|| libtest_mimic::run(printing, trials))) {
        Ok(printed) => Ok(!printed.has_failed()),
        Err(payload) => {
            let text = runbook_core::text::of_panic(&*payload).to_string();
            let cause = text.rsplit_once("value: ").map_or(&*text, |(_, cause)| cause);
            Err(Error::new(format!("{LOST}: {cause}")))
        }
    }
}
