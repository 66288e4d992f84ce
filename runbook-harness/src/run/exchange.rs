//! One request and its checks, whether the scheduler or a `#[step]` asks for it.

use std::time::{Duration, Instant};

use runbook_format::Role;
use runbook_format::script::{Checks, Pattern, ReadBack};

use super::Session;
use crate::check::{Criteria, Judgement, Question};
use crate::error::Kind;
use crate::{Json, Request, Response, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// The way to the user's code: across to its thread, or straight from that thread.
pub(crate) trait Host {
    fn session(&self) -> &Session;

    /// Calls the sign-in function, if the account needs it.
    async fn sign_in(&mut self, role: &Role) -> Result;

    /// Calls the `#[placeholder]` functions.
    async fn answer(&mut self, questions: Vec<Question>) -> Result<Vec<(Question, bool)>>;

    /// Sends a request, again if the checks say so, and holds the response against them.
    async fn exchange(
        &mut self,
        request: Request,
        checks: &Checks,
        replaced: Option<&Pattern>,
    ) -> Result<Response> {
        let mut criteria = self.session().criteria(checks, replaced)?;
        self.sign_in(&request.account).await?;
        let Some(limit) = checks.repeat else {
            let response = self.session().send(request).await?;
            return self.check(&mut criteria, &response).await.map(|()| response);
        };
        let (start, earlier) = (Instant::now(), self.session().memory().trail.exchanges.len());
        let mut pause = FIRST_PAUSE;
        loop {
            self.session().memory().trail.exchanges.truncate(earlier);
            let attempt = async {
                let response = self.session().send(request.clone()).await?;
                let (captured, verdict) = self.judge(&mut criteria, &response).await?;
                verdict.and_then(|()| self.session().keep(captured)).map(|()| response)
            };
            // Boxed, so that the future of a step that does not poll stays small.
            let error = match Box::pin(attempt).await {
                Err(error) if error.kind == Kind::Failed => error,
                done => return done,
            };
            let Some(left) = limit.checked_sub(start.elapsed()) else {
                return Err(error.within(format_args!("after {limit:?}")));
            };
            tokio::time::sleep(pause.min(left)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Captures also from a body that differs, so that Cleanup can remove what was made.
    async fn check(&mut self, criteria: &mut Criteria<'_>, response: &Response) -> Result {
        let (captured, verdict) = self.judge(criteria, response).await?;
        self.session().keep(captured).and(verdict)
    }

    async fn judge(
        &mut self,
        criteria: &mut Criteria<'_>,
        response: &Response,
    ) -> Result<(Vec<(String, Json)>, Result)> {
        loop {
            match self.session().judge(criteria, response) {
                Judgement::Done { captured, verdict } => return Ok((captured, verdict)),
                Judgement::Ask(questions) => criteria.answers.extend(self.answer(questions).await?),
            }
        }
    }

    async fn read_back(&mut self, read_back: &ReadBack) -> Result {
        let account = read_back.account.clone().unwrap_or_else(|| self.session().caller());
        let request = self.session().fill(&read_back.request, account)?;
        let checked = self.exchange(request, &read_back.checks, None).await;
        checked
            .map(drop)
            .map_err(|error| error.within("read-back").at(read_back.request.target.span))
    }
}
