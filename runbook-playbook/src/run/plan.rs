//! The stages of a run. Each is used up by the step to the next, so an approval serves once.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use runbook_core::diagnostic::{printable, with_causes};
use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Digest, canonical};

use super::schedule::Schedule;
use super::{Ends, Shared};
use crate::book::Parts;
use crate::evidence::{Approval, Event, Header, Journal, Outcome, Phase, State};
use crate::{Approver, Decision, Error, Evidence, Finding, Request};

/// A run that has read the before-state, and has written nothing. Dropping it leaves it at that.
#[must_use]
pub struct Plan {
    run: Arc<Shared>,
    before: Ends,
    shown: State,
    shown_targets: Vec<String>,
    /// Why it has failed already, although no step aborted it.
    failure: Option<String>,
}

/// A plan that a person has approved.
#[must_use]
pub struct Approved(Plan);

impl Plan {
    pub(crate) async fn make(
        book: Arc<Parts>,
        mut targets: Vec<String>,
        finding: Option<Finding>,
    ) -> Result<Self, Error> {
        let (agent, playbook) = (&book.agent, &book.playbook);
        let refuse = |why: String| {
            Err(Error::Refused(format!("{} does not run: {why}", playbook.playbook_id)))
        };
        if !agent.settings.can_trigger {
            return refuse(format!("{} has `can_trigger: false`", agent.source.path));
        }
        if let Some(file) = book.changed_file() {
            return refuse(format!("{file} has changed since it was loaded"));
        }
        if targets.is_empty() && playbook.writes() {
            return refuse("it has no target".into());
        }
        // The approver must be able to read each, and to type it.
        let is_plain = |target: &str| {
            !target.is_empty()
                && target.trim() == target
                && !target.contains(['\n', '\t'])
                && printable(target) == target
        };
        if let Some(target) = targets.iter().find(|target| !is_plain(target)) {
            return refuse(format!(
                "the target {target:?} is empty, or has a control character or a space at one end"
            ));
        }
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.clone()));

        let secrets = Secrets::default();
        secrets.hide_environment();
        let masked = |all: &[String]| all.iter().map(|text| secrets.scrub(text)).collect();
        let id = format!(
            "{}-{:06x}",
            chrono::Utc::now().format("%Y%m%dT%H%M%S%.3fZ"),
            RandomState::new().hash_one(0) >> 40
        );
        let header = Header {
            run: id.clone(),
            agent: agent.name(),
            playbook_id: playbook.playbook_id.clone(),
            safety_class: playbook.safety_class,
            generated: book.file.is_none(),
            targets: masked(&targets),
            finding: finding.map(|own| Finding { resources: masked(&own.resources), ..own }),
            yaml: secrets.mask(&playbook.yaml),
        };
        let journal = Journal::create(&agent.registry().home, header)?;
        let run = Arc::new(Shared { book: book.clone(), id, targets, journal, secrets });

        let observed = Schedule::observe(&run, Phase::Plan).await;
        let (failure, aborted, before) =
            (observed.failure(), observed.aborted.is_some(), observed.ends);
        let shown = run.state(&before);
        run.journal.write(Event::BeforeState { state: shown.clone() })?;
        match failure {
            Some(why) if aborted => Err(run.end(Outcome::Failed, why)),
            failure => {
                // Only a password inside it is masked: the approver must see what a target is.
                let shown_targets =
                    run.targets.iter().map(|target| Secrets::default().scrub(target)).collect();
                Ok(Self { run, before, shown, shown_targets, failure })
            }
        }
    }

    /// What an approver will be shown.
    pub fn request(&self) -> Request<'_> {
        Request {
            run: &self.run.id,
            playbook: &self.run.book.playbook,
            targets: &self.shown_targets,
            before_state: &self.shown,
            failure: self.failure.as_deref(),
        }
    }

    /// Asks `approver`, and records the answer. A playbook that needs no approval asks no one.
    pub async fn approve<A: Approver>(self, approver: &A) -> Result<Approved, Error> {
        let (run, request) = (&self.run, self.request());
        if !request.playbook.needs_approval() {
            return Ok(Approved(self));
        }
        let decision = approver.decide(&request).await;
        let decision = decision.unwrap_or_else(|error| Decision::refuse("", with_causes(&*error)));
        let refusal = request.refusal(&decision).map(|why| run.secrets.mask(&why));
        let approval = Approval {
            approved: refusal.is_none(),
            by: decision.by,
            at: crate::evidence::now(),
            approver: std::any::type_name::<A>().to_owned(),
            // What was typed wrongly could be anything, a password too.
            typed: decision
                .typed
                .iter()
                .filter(|_| refusal.is_none())
                .map(|text| run.secrets.mask(text))
                .collect(),
            covers: self.digest(),
        };
        run.journal.write(Event::Decided { approval })?;
        match refusal {
            Some(why) => Err(run.end(Outcome::NotApproved, why)),
            None => Ok(Approved(self)),
        }
    }

    fn digest(&self) -> String {
        let Shared { book, targets, secrets, .. } = &*self.run;
        let state = Json::of(&self.shown).map(|json| canonical(json.node()));
        let parts = [
            secrets.mask(&book.playbook.yaml),
            secrets.mask(&targets.join("\n")),
            state.unwrap_or_default(),
        ];
        Digest::of(parts).to_string()
    }
}

impl Approved {
    /// Reads the before-state again, and runs the other steps only if that and the YAML are as approved.
    /// Then it reads the after-state.
    ///
    /// Every end but success is an [`Error::Unsuccessful`], with the evidence. One run of a home executes
    /// at a time. If this future is dropped, the steps stop where they are, and nothing is rolled back.
    pub async fn execute(self) -> Result<Evidence, Error> {
        let Plan { run, before, failure, .. } = self.0;
        if !run.book.playbook.needs_approval() {
            return run.conclude(Outcome::Failed, failure);
        }
        let registry = run.book.agent.registry();
        let lock = tokio::task::spawn_blocking(move || registry.lock("execute.lock"));
        let _lock = lock.await.map_err(std::io::Error::other)??;

        let now = Schedule::observe(&run, Phase::Recheck).await;
        let differences = run.differences(&before, &now.ends).join(", ");
        let changed = run
            .book
            .changed_file()
            .or((!differences.is_empty()).then(|| format!("the before-state ({differences})")));
        if let Some(what) = changed {
            return Err(run.end(Outcome::Changed, format!("{what} is no longer what was approved")));
        }

        let done = Schedule::execute(&run, before.clone()).await;
        let after = Schedule::observe(&run, Phase::After).await.ends;
        run.journal.write(Event::AfterState { state: run.state(&after) }).map_err(|error| {
            let what = "the run stopped there, with no rollback; the journal names each write that may have happened";
            std::io::Error::new(error.kind(), format!("{error}; {what}"))
        })?;
        let is_restored = done.has_rolled_back() && run.is_restored(&before, &after);
        run.conclude(
            if is_restored { Outcome::RolledBack } else { Outcome::Failed },
            done.failure(),
        )
    }
}

impl Shared {
    fn close(&self, outcome: Outcome, why: Option<String>) -> Result<Evidence, Error> {
        self.journal
            .write(Event::Ended { outcome, why: why.map(|why| self.secrets.mask(&why)) })?;
        self.journal.evidence()
    }

    fn end(&self, outcome: Outcome, why: String) -> Error {
        self.close(outcome, Some(why))
            .map_or_else(|error| error, |evidence| Error::Unsuccessful(evidence.into()))
    }

    /// `outcome` is for a failure.
    fn conclude(&self, outcome: Outcome, failure: Option<String>) -> Result<Evidence, Error> {
        failure
            .map_or_else(|| self.close(Outcome::Succeeded, None), |why| Err(self.end(outcome, why)))
    }
}
