//! The probes that share a pass. They run in the order of its steps, and the pass starts anew
//! whenever one of them has changed its data.

use std::collections::VecDeque;
use std::sync::Arc;

use super::attempt::{Attempt, Discovery, Verdict};
use super::catalog::Catalog;
use super::model::{Aim, Moment, Probe};
use super::report::{Finding, Gap, Report, Tried, add_gap, label};
use super::seats::Seat;
use super::visit::Visit;
use super::{access, documented, leaks, wrong_parent};
use crate::explain::{Failure, curl};
use crate::schedule::{Task, Turn};
use crate::selection::Job;
use crate::{Cancel, Error, Result};

#[derive(Clone)]
pub(super) struct Series {
    pub(super) job: Job,
    pub(super) seat: Seat,
    pub(super) probes: Vec<Probe>,
    pub(super) catalog: Arc<Catalog>,
    pub(super) is_alone: bool,
}

pub(super) struct SeriesResult {
    pub(super) report: Report,
    /// The probes to repeat with nothing beside them.
    pub(super) suspects: Option<Series>,
}

/// What a series has gathered, before it is put into words.
#[derive(Default)]
struct Log {
    verdicts: Vec<(Probe, Result<Verdict, Arc<Failure>>)>,
    tried: Vec<(Probe, String, bool)>,
    cleanup_failures: Vec<Failure>,
}

impl Task for Series {
    type Output = SeriesResult;

    fn job(&self) -> &Job {
        &self.job
    }

    fn runs_alone(&self) -> bool {
        self.is_alone
    }

    async fn run(mut self, turn: Turn<'_>) -> SeriesResult {
        let (loaded, mut probes) = (self.job.loaded.clone(), std::mem::take(&mut self.probes));
        let order = loaded.runbook.tree.order();
        probes.sort_by_cached_key(|probe| {
            let place = order.iter().position(|&step| step == probe.step);
            (
                probe.moment == Moment::AfterCleanup,
                place,
                probe.moment,
                !matches!(probe.aim, Aim::Control),
            )
        });
        let (mut queue, mut log, mut open) =
            (VecDeque::from(probes), Log::default(), None::<Visit>);
        while let Some(probe) = queue.pop_front() {
            let is_control = matches!(probe.aim, Aim::Control);
            if is_control && log.refusals_at(probe.step).next().is_none() {
                continue;
            }
            let is_used_up = |visit: &mut Visit| {
                let is_of_another =
                    loaded.scheduling.isolated && visit.step.is_some_and(|it| it != probe.step);
                (visit.runner.is_spoiled || is_of_another) && !turn.cancel.is_cancelled()
            };
            if let Some(visit) = open.take_if(is_used_up) {
                log.cleanup_failures.extend(visit.close().await);
            }
            let visit = match &mut open {
                Some(visit) => visit,
                None => open.insert(Box::pin(Visit::open(&turn, &self.job, &self.seat.plan)).await),
            };
            let verdict = match visit.go_to(probe.step, probe.moment).await {
                Err(_)
                    if self.seat.is_improvised && !visit.is_set_up() && turn.obstacle.is_none() =>
                {
                    Ok(Verdict::Skipped("no role that the step allows can build this case"))
                }
                Err(failure) if is_control => {
                    log.refusals_at(probe.step).for_each(|verdict| *verdict = Err(failure.clone()));
                    continue;
                }
                Err(failure) => Err(failure),
                Ok(()) if is_control => continue,
                Ok(()) => Box::pin(self.attempt(&probe, visit, &turn, &mut log)).await,
            };
            match verdict {
                Ok(Verdict::Replaced(others)) => {
                    others.into_iter().rev().for_each(|it| queue.push_front(it))
                }
                verdict => log.verdicts.push((probe, verdict)),
            }
        }
        if let Some(visit) = open {
            log.cleanup_failures.extend(visit.close().await);
        }
        // Only now are all the secrets of its passes known.
        self.put_into_words(log, &turn)
    }
}

impl Log {
    /// The clean verdicts that hold only if the step works for a role that is allowed.
    fn refusals_at(
        &mut self,
        step: usize,
    ) -> impl Iterator<Item = &mut Result<Verdict, Arc<Failure>>> {
        let of_step =
            self.verdicts.iter_mut().rev().take_while(move |(probe, _)| probe.step == step);
        let refusals = of_step.filter(|(probe, verdict)| {
            matches!(probe.aim, Aim::Role(_) | Aim::Credentials { .. })
                && matches!(verdict, Ok(Verdict::Clean))
        });
        refusals.map(|(_, verdict)| verdict)
    }
}

impl Series {
    async fn attempt(
        &self,
        probe: &Probe,
        visit: &mut Visit,
        turn: &Turn<'_>,
        log: &mut Log,
    ) -> Result<Verdict, Arc<Failure>> {
        let mut donor = None;
        if let Aim::WrongParent { donor: plan, .. } = &probe.aim {
            let mut other = Visit::open(turn, &self.job, plan).await;
            if let Err(failure) = other.go_to(probe.step, probe.moment).await {
                log.cleanup_failures.extend(other.close().await);
                return Err(failure);
            }
            donor = Some(other);
        }
        let pass = visit.runner.pass.clone();
        let Some(mut attempt) =
            Attempt::new(&mut visit.runner, &pass, probe, &self.catalog, self.is_alone)
        else {
            return Ok(Verdict::Moot);
        };
        // A write that is under way must end, or Cleanup would not learn what it made.
        let verdict = match turn.cancel.is_cancelled() {
            true => Err(Error::blocked(Cancel::MESSAGE)),
            false => aim(&mut attempt, donor.as_mut()).await,
        };
        attempt.end();
        let verdict = match verdict {
            Err(error)
                if error.is_unbound()
                    && pass.context.script.steps[probe.step].by_hand.is_some() =>
            {
                Ok(Verdict::Skipped("only the step's function can send its request"))
            }
            Err(error) => Err(Arc::new(Failure::new(error.at(attempt.written.target.span), &pass))),
            Ok(verdict) => Ok(verdict),
        };
        if let (Some((request, got_in)), Ok(_)) = (attempt.tried, &verdict) {
            log.tried.push((probe.clone(), request, got_in));
        }
        log.cleanup_failures
            .extend(attempt.leftovers.into_iter().map(|error| Failure::new(error, &pass)));
        if let Some(donor) = donor {
            log.cleanup_failures.extend(donor.close().await);
        }
        verdict
    }

    fn put_into_words(self, log: Log, turn: &Turn<'_>) -> SeriesResult {
        let (runbook, secrets) = (self.job.loaded.runbook.clone(), &turn.environment().secrets);
        let case = self.seat.plan.data_case.clone();
        let mut report = Report::empty(runbook.id.clone(), String::new());
        let mut suspects = Vec::new();
        for (probe, verdict) in log.verdicts {
            let step = &runbook.steps[probe.step].id.value;
            let gap = |reason: String, detail: String| Gap {
                runbook: runbook.id.clone(),
                probes: [label(probe.aim.kind(), step, &probe.role, &case)].into(),
                reason,
                detail,
            };
            let finding = |Discovery { kind, request, failure, mut paste }| {
                for piece in &mut paste {
                    piece.markdown = secrets.mask(&piece.markdown);
                }
                Finding {
                    kind,
                    runbook: runbook.id.clone(),
                    step: step.clone(),
                    role: probe.role.clone(),
                    case: case.clone(),
                    request: secrets.mask(&request),
                    seen: failure.seen(secrets),
                    detail: failure.render(&runbook, secrets, &[]),
                    curl: failure
                        .evidence
                        .exchanges
                        .last()
                        .map(|it| curl(it, secrets))
                        .unwrap_or_default(),
                    paste,
                    reason: None,
                }
            };
            report.probes += usize::from(matches!(
                verdict,
                Ok(Verdict::Clean | Verdict::Found(_) | Verdict::Unstated(_))
            ));
            match verdict {
                Ok(Verdict::Clean | Verdict::Moot | Verdict::Replaced(_)) => {}
                Ok(Verdict::Found(all)) => report.findings.extend(all.into_iter().map(finding)),
                Ok(Verdict::Unstated(discovery)) => report.unstated.push(finding(*discovery)),
                Ok(Verdict::Suspect) => suspects.push(probe),
                Ok(Verdict::Skipped(why)) => {
                    add_gap(&mut report.skipped, gap(why.into(), String::new()))
                }
                Err(failure) => {
                    add_gap(
                        &mut report.not_run,
                        gap(failure.seen(secrets), failure.render(&runbook, secrets, &[])),
                    );
                }
            }
        }
        for (probe, request, got_in) in log.tried {
            let step = runbook.steps[probe.step].id.value.clone();
            report.tried.extend(probe.role.map(|role| Tried {
                request: secrets.mask(&request),
                role,
                step,
                got_in,
            }));
        }
        let rendered =
            log.cleanup_failures.iter().map(|failure| failure.render(&runbook, secrets, &[]));
        report.cleanup_failures = rendered.collect();
        let suspects =
            (!suspects.is_empty()).then_some(Self { probes: suspects, is_alone: true, ..self });
        SeriesResult { report, suspects }
    }
}

async fn aim(attempt: &mut Attempt<'_>, donor: Option<&mut Visit>) -> Result<Verdict> {
    attempt.begin().await?;
    match (&attempt.probe.aim, donor) {
        (Aim::Role(rule), _) => access::as_role(attempt, rule).await,
        (Aim::Credentials { forgery, rule, may_try_password }, _) => {
            access::with_bad_credentials(attempt, *forgery, rule, *may_try_password).await
        }
        (Aim::OtherMethod { request, rule }, _) => {
            access::with_other_method(attempt, request, rule).await
        }
        (Aim::List { request, name, hidden_keys, rule }, _) => {
            leaks::list(attempt, request, name.as_deref(), hidden_keys, rule).await
        }
        (Aim::WrongParent { parent, child, .. }, Some(donor)) => {
            wrong_parent::run(attempt, donor, parent, child).await
        }
        (Aim::Documented, _) => documented::expand(attempt).await,
        (Aim::MassAssignment { path, values }, _) => {
            documented::assign(attempt, path, values).await
        }
        (Aim::OddInput(oddity), _) => documented::odd_input(attempt, oddity).await,
        (Aim::Gone, _) => documented::read_what_is_gone(attempt).await,
        (Aim::Control | Aim::WrongParent { .. }, _) => Ok(Verdict::Moot),
    }
}
