//! `RUNBOOKS_PROBE=1`: one test for the probes of each api runbook, in place of all others.

use std::io::{IsTerminal, Write};
use std::sync::{Arc, Mutex, OnceLock};

use libtest_mimic::{Failed, Trial};
use runbook_core::lock;
use runbook_format::{Error, RunbookId};
use runbook_runner::probe::{Probed, Probing};
use runbook_runner::signals::{self, StopRequest};
use runbook_runner::{Cancel, LoadedRunbook};

use crate::output::to_stderr;
use crate::selected::probes_test_name;
use crate::trials::INTERRUPTED;

/// The probes of a process. They all run when the first of their tests does.
pub(crate) struct ProbeSession {
    waiting: Mutex<Option<Probing>>,
    probed: OnceLock<Result<Probed, Error>>,
    pub(crate) cancel: Cancel,
}

impl ProbeSession {
    pub(crate) fn new(probing: Probing) -> Arc<Self> {
        Arc::new(Self {
            waiting: Mutex::new(Some(probing)),
            probed: OnceLock::new(),
            cancel: Cancel::new(),
        })
    }

    pub(crate) fn trial(self: &Arc<Self>, loaded: &LoadedRunbook) -> Trial {
        let (session, id) = (self.clone(), loaded.runbook.id.clone());
        Trial::test(probes_test_name(loaded), move || session.verdict(&id))
    }

    fn verdict(&self, id: &RunbookId) -> Result<(), Failed> {
        let probed = self.probed.get_or_init(|| self.run()).as_ref().map_err(Error::to_string)?;
        let report =
            probed.reports.iter().find(|report| report.id == *id).ok_or("it was not probed")?;
        let problems =
            report.problems().into_iter().map(|(heading, text)| format!("{heading}\n{text}"));
        if !report.is_clean() {
            return Err(problems.collect::<Vec<_>>().join("\n\n").into());
        }
        Ok(probed.written.as_ref().map(drop).map_err(Error::to_string)?)
    }

    fn run(&self) -> Result<Probed, Error> {
        let probing =
            lock(&self.waiting).take().ok_or_else(|| Error::new("the probes panicked"))?;
        let cancel = self.cancel.clone();
        signals::watch(move |request| match request {
            StopRequest::First => {
                cancel.cancel();
                to_stderr(format_args!("\n{}", signals::CLEANING_UP));
            }
            StopRequest::Repeated => std::process::exit(INTERRUPTED.into()),
        })?;
        let is_terminal = std::io::stderr().is_terminal();
        probing.run(&self.cancel, &mut |done, all| {
            // The cursor stays behind the test's name, where its verdict will stand.
            let count = if done < all { format!("{done} of {all} passes") } else { String::new() };
            if is_terminal {
                let _ =
                    write!(std::io::stderr(), "{count:24}{}", "\u{8}".repeat(count.len().max(24)));
            }
        })
    }

    /// What fails no test, but a user should know.
    pub(crate) fn print_remarks(&self) {
        let Some(Ok(probed)) = self.probed.get() else { return };
        for remark in probed.reports.iter().flat_map(|report| report.remarks()) {
            to_stderr(remark);
        }
        let sent: usize = probed.reports.iter().map(|report| report.probes).sum();
        to_stderr(format_args!("probes: {sent} ran; .runbooks/probes lists what they tried"));
        for warning in &probed.warnings {
            to_stderr(format_args!("warning: {warning}"));
        }
    }
}
