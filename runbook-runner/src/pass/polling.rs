//! `Repeat the request for up to…` and `Within…`: whether to try again, and when.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use runbook_format::phrases::api::Checks;

use super::transcript::Transcript;
use crate::{Request, Response, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Polling {
    start: Instant,
    limit: Duration,
    pause: Duration,
}

impl Polling {
    pub(super) fn new(limit: Duration) -> Self {
        Self { start: Instant::now(), limit, pause: FIRST_PAUSE }
    }

    /// How long to wait after a try that failed, or else why there is no further one.
    pub(super) fn next_pause(
        &mut self,
        request: &Request,
        checks: &Checks,
        response: Option<&Response>,
    ) -> Result<Duration, String> {
        // The write has happened. A second `DELETE` would get the very 404 that is expected.
        let expects_an_error =
            checks.status.is_some_and(|status| status.value.all(|one| one.as_u16() >= 400));
        if request.is_write() && expects_an_error && response.is_some_and(Response::is_success) {
            return Err("the write went through".into());
        }
        self.pause_of_at_least(response.and_then(retry_after))
    }

    fn pause_of_at_least(&mut self, asked: Option<Duration>) -> Result<Duration, String> {
        let limit = self.limit;
        let Some(left) = limit.checked_sub(self.start.elapsed()) else {
            return Err(format!("after {limit:?}"));
        };
        let pause = self.pause.min(left);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        match asked {
            Some(asked) if asked > left => {
                Err(format!("`Retry-After` asks for {asked:.0?}, which is past the {limit:?}"))
            }
            asked => Ok(pause.max(asked.unwrap_or_default())),
        }
    }
}

/// Runs `attempt` until it no longer fails, or `limit` has passed. With none, it runs once.
pub(crate) async fn retry(
    limit: Option<Duration>,
    transcript: &Transcript,
    mut attempt: impl AsyncFnMut() -> Result,
) -> Result {
    let Some(limit) = limit else { return attempt().await };
    let (mut polling, before) = (Polling::new(limit), transcript.bookmark());
    loop {
        match attempt().await {
            Err(error) if error.is_failure() => match polling.pause_of_at_least(None) {
                Ok(pause) => tokio::time::sleep(pause).await,
                Err(why) => return Err(error.within(why)),
            },
            done => return done,
        }
        transcript.go_back_to(&before);
    }
}

/// The header gives seconds, or a date.
pub(super) fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after").ok()?;
    if let Ok(seconds) = value.trim().parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    (DateTime::parse_from_rfc2822(value.trim()).ok()?.to_utc() - Utc::now()).to_std().ok()
}
