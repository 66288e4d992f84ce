//! What an approval sets off: the recheck, the writes, the after-state and the verdict.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::sync::atomic::Ordering;
use std::time::Duration;

use runbook_core::files;

use super::plan::{Approved, Plan};
use super::rollback::Rollback;
use super::schedule::Schedule;
use super::state::{Results, Run};
use crate::evidence::{Call, Outcome, Phase};
use crate::journal::Event;
use crate::{Error, Evidence};

impl Approved {
    /// Reads the before-state again, and runs the other steps only if that and the YAML are as approved.
    /// Then it reads the after-state.
    ///
    /// Every end but success is an [`Error::Unsuccessful`], with the evidence. For a plan of
    /// [`Book::plan_rollback`](crate::Book::plan_rollback), success is [`Outcome::RolledBack`].
    ///
    /// One run of a home executes at a time, and one that must wait says so on standard error. If this
    /// future is dropped, the steps stop where they are, and nothing is rolled back.
    pub async fn execute(self) -> Result<Evidence, Error> {
        self.execute_until(std::future::pending()).await
    }

    /// Like [`Approved::execute`]. Once `stop` ends, as [`Terminal::ctrl_c`](crate::Terminal::ctrl_c)
    /// does, no further step starts. Those that are running finish, and so does any rollback.
    pub async fn execute_until(self, stop: impl Future<Output = ()>) -> Result<Evidence, Error> {
        let run = self.0.run.clone();
        let watch = async {
            stop.await;
            run.interrupted.store(true, Ordering::SeqCst);
            tell(
                "Interrupted: no further step starts. Waiting for those that are running, and for any rollback.",
            );
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = watch => never,
            done = self.0.execute() => done,
        }
    }
}

impl Plan {
    async fn execute(&self) -> Result<Evidence, Error> {
        let Self { run, handlers, before, .. } = self;
        if !run.definition.playbook.needs_approval() {
            return run.conclude(self.failure.clone());
        }
        let _lock = run.take_turn().await?;
        if let Some(what) = self.what_has_changed().await? {
            return Err(
                run.fail(Outcome::Changed, format!("{what} is no longer what was approved"))
            );
        }
        if run.is_interrupted() {
            return Err(run.fail(Outcome::Failed, "it was interrupted".into()));
        }
        let done = match &self.rollback {
            Some(it) => {
                Schedule::roll_back(run, handlers, it.results.clone(), it.writes.clone()).await
            }
            None => Schedule::execute(run, handlers, before.clone()).await,
        };
        let after = Schedule::observe(run, handlers, Phase::After).await.results;
        run.journal.write(Event::AfterState { state: run.state(&after) }).map_err(|error| {
            let what = format!(
                "the run stopped there, since it makes no write that it cannot record\n\
                 help: once the journal can be written, undo the run with `runbook playbook rollback {}`",
                run.id
            );
            io::Error::new(error.kind(), format!("{error}; {what}"))
        })?;

        let failure = if self.rollback.is_some() { done.aborted.clone() } else { done.failure() };
        if !done.has_rolled_back() || failure.is_none() && self.rollback.is_none() {
            return run.conclude(failure);
        }
        match (self.doubt(&after).await?, failure) {
            (None, None) => run.close(Outcome::RolledBack, None),
            (None, Some(why)) => Err(run.fail(Outcome::RolledBack, why)),
            (Some(doubt), None) => run.conclude(Some(format!("the rollback ran, but {doubt}"))),
            (Some(doubt), Some(why)) => {
                run.conclude(Some(format!("{why}; the rollback ran, but {doubt}")))
            }
        }
    }

    async fn what_has_changed(&self) -> Result<Option<String>, Error> {
        let run = &self.run;
        let now = Schedule::observe(run, &self.handlers, Phase::Recheck).await;
        let differences = run.differences(&self.before, &now.results).join(", ");
        if let Some(file) = run.definition.changed_file() {
            return Ok(Some(file));
        }
        if let Some(rollback) = &self.rollback
            && rollback.is_outdated(&run.definition)?
        {
            return Ok(Some(format!("the run {}", rollback.of.header.run)));
        }
        Ok((!differences.is_empty()).then(|| format!("the before-state ({differences})")))
    }

    /// Why a run whose rollbacks have all succeeded cannot be called rolled back.
    async fn doubt(&self, after: &Results) -> Result<Option<String>, Error> {
        let (run, playbook) = (&self.run, &self.run.definition.playbook);
        let evidence = run.journal.evidence()?;
        let (before, verified) = match &self.rollback {
            Some(rollback) => (&rollback.before, &rollback.of.verifications),
            None => (&self.before, &self.verifications),
        };
        let mut doubts = Vec::new();
        let mut unknown =
            Vec::from_iter(evidence.writes().filter(|call| call.has_unknown_effect()));
        if let Some(rollback) = &self.rollback {
            unknown.extend(self.writes_in_flight(rollback));
            doubts.extend(
                rollback.staying.iter().map(|step| format!("the writes of `{step}` remain")),
            );
        }
        doubts.extend(unknown.iter().map(|call| {
            format!("the effect of `{}` is unknown, and it may still land", call.step)
        }));
        doubts.extend(run.why_not_restored(before, after));
        for &index in
            run.definition.runbooks.keys().filter(|&&index| playbook.waits_for_approval(index))
        {
            let step = &playbook.steps[index];
            let of_step = || verified.iter().filter(|it| it.step == step.step_id);
            if step.runbook_writes {
                let has_run =
                    of_step().chain(&evidence.verifications).any(|it| it.step == step.step_id);
                doubts.extend(
                    has_run.then(|| {
                        format!("what the runbook of `{}` wrote may remain", step.step_id)
                    }),
                );
                continue;
            }
            let has_passed = of_step().any(|it| it.phase == Phase::Plan && it.failure.is_none());
            if run.verify(index, Phase::After).await?.failure.is_some() && has_passed {
                doubts.push(format!(
                    "the runbook of `{}` passed before, and still fails",
                    step.step_id
                ));
            }
        }
        doubts.dedup();
        Ok((!doubts.is_empty()).then(|| doubts.join(", and ")))
    }

    /// The unanswered writes of the run that is undone. If it made only one, and the state had changed
    /// by the time of this plan, that one has landed.
    fn writes_in_flight<'r>(&self, rollback: &'r Rollback) -> Vec<&'r Call> {
        let is_readable = |results| self.run.why_not_restored(results, results).is_none();
        let has_landed = rollback.of.writes().count() == 1
            && is_readable(&self.before)
            && !self.run.differences(&rollback.before, &self.before).is_empty();
        rollback.of.writes().filter(|call| call.has_unknown_effect() && !has_landed).collect()
    }
}

impl Run {
    /// Waits until no other run of the home executes. The file is the lock.
    async fn take_turn(&self) -> Result<File, Error> {
        let path = self.definition.agent.registry().home.join("execute.lock");
        let mut file =
            File::options().create(true).append(true).open(&path).map_err(files::at(&path))?;
        let mut has_told = false;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(files::at(&path)(error).into()),
                Err(TryLockError::WouldBlock) if self.is_interrupted() => {
                    return Err(
                        self.fail(Outcome::Failed, "it was interrupted while it waited".into())
                    );
                }
                Err(TryLockError::WouldBlock) => {}
            }
            if !std::mem::replace(&mut has_told, true) {
                let other = std::fs::read_to_string(&path).unwrap_or_default();
                tell(&format!("Waiting for another run to end: {}", other.escape_debug()));
            }
            // The caller's runtime may have no timer.
            let pause =
                tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_millis(50)));
            pause.await.map_err(io::Error::from)?;
        }
        file.set_len(0)
            .and_then(|()| file.write_all(self.id.as_bytes()))
            .map_err(files::at(&path))?;
        Ok(file)
    }
}

fn tell(message: &str) {
    // A closed terminal must not stop the run.
    let _ = writeln!(io::stderr(), "{message}");
}
