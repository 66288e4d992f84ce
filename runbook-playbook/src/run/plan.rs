//! The stages of a run. Each is used up by the step to the next, so an approval serves once.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use runbook_core::diagnostic::{printable, with_causes};
use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Digest, canonical};

use super::schedule::Schedule;
use super::state::{Results, Run};
use super::{Definition, Handlers};
use crate::evidence::{Approval, Header, Outcome, Phase, State};
use crate::journal::{self, Event, Journal};
use crate::{Approver, Decision, Error, Evidence, Finding, Request};

/// A run that has read the before-state, and has written nothing. Dropping it leaves it at that.
#[must_use]
pub struct Plan {
    run: Arc<Run>,
    handlers: Arc<Handlers>,
    before: Results,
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
        definition: Arc<Definition>,
        handlers: Arc<Handlers>,
        mut targets: Vec<String>,
        finding: Option<Finding>,
    ) -> Result<Self, Error> {
        let (agent, playbook) = (&definition.agent, &definition.playbook);
        let refuse = |why: String| {
            Err(Error::Refused(format!("{} does not run: {why}", playbook.playbook_id)))
        };
        if !agent.settings.can_trigger {
            return refuse(format!("{} has `can_trigger: false`", agent.source.path));
        }
        if let Some(file) = definition.changed_file() {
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
        secrets.credentials_in_environment();
        let masked = |all: &[String]| all.iter().map(|text| secrets.find_and_mask(text)).collect();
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
            generated: definition.file.is_none(),
            targets: masked(&targets),
            finding: finding
                .map(|finding| Finding { resources: masked(&finding.resources), ..finding }),
            yaml: secrets.mask(&playbook.yaml),
        };
        let journal = Journal::create(&agent.registry().home, header)?;
        let run = Arc::new(Run { definition: definition.clone(), id, targets, journal, secrets });

        let observed = Schedule::observe(&run, &handlers, Phase::Plan).await;
        let (failure, aborted, before) =
            (observed.failure(), observed.aborted.is_some(), observed.results);
        let shown = run.state(&before);
        run.journal.write(Event::BeforeState { state: shown.clone() })?;
        if aborted && let Some(why) = failure {
            return Err(run.fail(Outcome::Failed, why));
        }
        // Mask only a password inside a target: the approver must see what the target is.
        let shown_targets =
            run.targets.iter().map(|target| Secrets::default().find_and_mask(target)).collect();
        Ok(Self { run, handlers, before, shown, shown_targets, failure })
    }

    /// What an approver will be shown.
    pub fn request(&self) -> Request<'_> {
        Request {
            run: &self.run.id,
            playbook: &self.run.definition.playbook,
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
        // Wrong input could be anything, even a password, so only an approval records it.
        let typed = if refusal.is_none() { decision.typed } else { Vec::new() };
        let approval = Approval {
            approved: refusal.is_none(),
            by: decision.by,
            at: journal::now(),
            approver: std::any::type_name::<A>().to_owned(),
            typed: typed.iter().map(|text| run.secrets.mask(text)).collect(),
            covers: self.digest(),
        };
        run.journal.write(Event::Decided { approval })?;
        match refusal {
            Some(why) => Err(run.fail(Outcome::NotApproved, why)),
            None => Ok(Approved(self)),
        }
    }

    fn digest(&self) -> String {
        let Run { definition, targets, secrets, .. } = &*self.run;
        let state = Json::of(&self.shown).map(|json| canonical(json.node()));
        let parts = [
            secrets.mask(&definition.playbook.yaml),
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
        let Plan { run, handlers, before, failure, .. } = self.0;
        if !run.definition.playbook.needs_approval() {
            return run.conclude(Outcome::Failed, failure);
        }
        let registry = run.definition.agent.registry();
        let lock = tokio::task::spawn_blocking(move || registry.lock("execute.lock"));
        let _lock = lock.await.map_err(std::io::Error::other)??;

        let now = Schedule::observe(&run, &handlers, Phase::Recheck).await;
        let differences = run.differences(&before, &now.results).join(", ");
        let mut changed = run.definition.changed_file();
        if changed.is_none() && !differences.is_empty() {
            changed = Some(format!("the before-state ({differences})"));
        }
        if let Some(what) = changed {
            return Err(
                run.fail(Outcome::Changed, format!("{what} is no longer what was approved"))
            );
        }

        let done = Schedule::execute(&run, &handlers, before.clone()).await;
        let after = Schedule::observe(&run, &handlers, Phase::After).await.results;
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

impl Run {
    fn close(&self, outcome: Outcome, why: Option<String>) -> Result<Evidence, Error> {
        self.journal
            .write(Event::Ended { outcome, why: why.map(|why| self.secrets.mask(&why)) })?;
        self.journal.evidence()
    }

    /// Ends the run without success.
    fn fail(&self, outcome: Outcome, why: String) -> Error {
        match self.close(outcome, Some(why)) {
            Ok(evidence) => Error::Unsuccessful(evidence.into()),
            Err(error) => error,
        }
    }

    /// Ends the run: with `outcome` if there is a `failure`, and else with success.
    fn conclude(&self, outcome: Outcome, failure: Option<String>) -> Result<Evidence, Error> {
        match failure {
            Some(why) => Err(self.fail(outcome, why)),
            None => self.close(Outcome::Succeeded, None),
        }
    }
}
