//! The browser's own dialogs: `alert`, `confirm` and `prompt`. Each is accepted unless told otherwise.

use std::time::Instant;

use crate::page::pause;
use crate::{Error, Page, Result};

impl Page {
    /// Has the next dialog dismissed. The page stands still while one is open, so this comes first.
    pub fn dismiss_next_dialog(&self) {
        self.events.log().dismisses_next = true;
    }

    /// Waits until that dialog has come.
    pub async fn expect_dismissal(&self) -> Result {
        self.until(|| match self.events.log().dismisses_next {
            true => Err("the page opened no confirmation dialog".into()),
            false => Ok(()),
        })
        .await
    }

    /// Waits until a dialog has had this very text, since [`Page::start_anew`].
    pub async fn expect_question(&self, text: &str) -> Result {
        self.until(|| {
            let asked = &self.events.log().questions;
            if asked.iter().any(|it| it.split_whitespace().eq(text.split_whitespace())) {
                Ok(())
            } else if asked.is_empty() {
                Err("the page opened no dialog".into())
            } else {
                Err(format!("the browser asked \"{}\"", asked.join("\", \"")))
            }
        })
        .await
    }

    /// Tries `check` until it passes or the time is up.
    pub(crate) async fn until(
        &self,
        check: impl Fn() -> std::result::Result<(), String>,
    ) -> Result {
        let start = Instant::now();
        loop {
            match check() {
                Err(_) if start.elapsed() < self.timeout() => pause(start).await,
                done => return done.map_err(Error::Page),
            }
        }
    }
}
