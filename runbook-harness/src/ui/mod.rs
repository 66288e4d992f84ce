//! Ui runbooks: the pages of a pass, its steps in them, and the mock behind them.

mod page;
mod phrases;
mod screens;
mod step;
mod upstream;

pub use page::Page;
pub(crate) use screens::{Chromium, Screens};
pub(crate) use step::step;

impl From<Fault> for crate::Error {
    fn from(Fault(error): Fault) -> Self {
        match error {
            runbook_browser::Error::Page(message) => Self::failed(message),
            other => Self::blocked(other),
        }
    }
}

/// The driver's error. As it stands, `?` would make it a failure also where the browser is at fault.
struct Fault(runbook_browser::Error);
