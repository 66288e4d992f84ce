//! The stages of a run. Each is used up by the step to the next, so an approval serves once.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use runbook_core::diagnostic::{printable, with_causes};
use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Digest, canonical};

use super::rollback::Rollback;
use super::schedule::Schedule;
use super::state::{Results, Run};
use super::{Definition, Handlers, earlier};
use crate::command::names_in;
use crate::evidence::{Approval, Header, Outcome, Phase, State, Verification};
use crate::journal::{self, Event, Journal};
use crate::{Approver, Decision, Error, Evidence, Finding, Request};

/// A run that has read the before-state, and has written nothing. Dropping it leaves it at that.
#[must_use]
pub struct Plan {
    pub(super) run: Arc<Run>,
    pub(super) handlers: Arc<Handlers>,
    pub(super) before: Results,
    shown: State,
    shown_targets: Vec<String>,
    /// Why it has failed already, although no step aborted it.
    pub(super) failure: Option<String>,
    commands: Vec<String>,
    pub(super) verifications: Vec<Verification>,
    warnings: Vec<String>,
    pub(super) rollback: Option<Rollback>,
}

/// A plan that a person has approved.
#[must_use]
pub struct Approved(pub(super) Plan);

impl Plan {
    pub(crate) async fn new(
        definition: Arc<Definition>,
        handlers: Arc<Handlers>,
        targets: Vec<String>,
        finding: Option<Finding>,
    ) -> Result<Self, Error> {
        Self::make(definition, handlers, targets, finding, None).await
    }

    async fn make(
        definition: Arc<Definition>,
        handlers: Arc<Handlers>,
        mut targets: Vec<String>,
        finding: Option<Finding>,
        rollback: Option<Rollback>,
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
        // The journal has the text of the YAML, and so any secret that its commands spell out.
        for tool in &playbook.tools {
            super::masking::masked(&tool.command.unfilled(), &secrets);
        }
        for step in &playbook.steps {
            let literal = step.arguments.iter().filter(|(_, text)| names_in(text).is_empty());
            if let Ok(arguments) = Json::of(BTreeMap::from_iter(literal)) {
                super::masking::find_in_json(&arguments, &secrets);
            }
        }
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
            folder: std::env::current_dir().ok().map(|folder| folder.display().to_string()),
            undoes: rollback.as_ref().map(|rollback| rollback.of.header.run.clone()),
        };
        let journal = Journal::create(&agent.registry().home, header)?;
        let run = Arc::new(Run {
            definition: definition.clone(),
            id,
            targets,
            journal,
            secrets,
            is_rollback: rollback.is_some(),
            interrupted: Default::default(),
            unterminated: Default::default(),
        });

        let observed = Schedule::observe(&run, &handlers, Phase::Plan).await;
        let failure = observed.failure().filter(|_| rollback.is_none());
        let (aborted, before) = (observed.aborted.is_some(), observed.results);
        let shown = run.state(&before);
        run.journal.write(Event::BeforeState { state: shown.clone() })?;
        if aborted && let Some(why) = failure {
            return Err(run.fail(Outcome::Failed, why));
        }
        for &index in definition.runbooks.keys() {
            // One that fails now does not stop the run: the writes may be what puts it right.
            if playbook.waits_for_approval(index)
                && playbook.writes()
                && !playbook.steps[index].runbook_writes
            {
                run.verify(index, Phase::Plan).await?;
            }
        }
        let commands = run
            .commands(&before, rollback.as_ref())
            .map_err(|why| run.fail(Outcome::Failed, why))?;
        let (verifications, warnings) =
            (run.journal.evidence()?.verifications, run.warnings(rollback.as_ref())?);
        // Mask only a password inside a target: the approver must see what the target is.
        let shown_targets =
            run.targets.iter().map(|target| Secrets::default().find_and_mask(target)).collect();
        Ok(Self {
            run,
            handlers,
            before,
            shown,
            shown_targets,
            failure,
            commands,
            verifications,
            warnings,
            rollback,
        })
    }

    pub(crate) async fn make_rollback(
        definition: Arc<Definition>,
        handlers: Arc<Handlers>,
        run: &Evidence,
    ) -> Result<Self, Error> {
        let rollback = Rollback::of(&definition, run)?;
        Self::make(definition, handlers, run.header.targets.clone(), None, Some(rollback)).await
    }

    /// What an approver will be shown.
    pub fn request(&self) -> Request<'_> {
        Request {
            run: &self.run.id,
            playbook: &self.run.definition.playbook,
            targets: &self.shown_targets,
            before_state: &self.shown,
            failure: self.failure.as_deref(),
            commands: &self.commands,
            verifications: &self.verifications,
            warnings: &self.warnings,
            undoes: self.rollback.as_ref().map(|it| (&*it.of.header.run, &it.state)),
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

impl Run {
    pub(super) fn close(&self, outcome: Outcome, why: Option<String>) -> Result<Evidence, Error> {
        self.journal
            .write(Event::Ended { outcome, why: why.map(|why| self.secrets.mask(&why)) })?;
        self.journal.evidence()
    }

    /// Ends the run without success.
    pub(super) fn fail(&self, outcome: Outcome, why: String) -> Error {
        match self.close(outcome, Some(why)) {
            Ok(evidence) => Error::Unsuccessful(evidence.into()),
            Err(error) => error,
        }
    }

    /// Ends the run: as failed if there is a `failure`, and else with success.
    pub(super) fn conclude(&self, failure: Option<String>) -> Result<Evidence, Error> {
        match failure {
            Some(why) => Err(self.fail(Outcome::Failed, why)),
            None => self.close(Outcome::Succeeded, None),
        }
    }

    /// The commands that wait for the approval, under the names of their steps.
    fn commands(
        &self,
        before: &Results,
        rollback: Option<&Rollback>,
    ) -> Result<Vec<String>, String> {
        let playbook = &self.definition.playbook;
        let mut steps = Vec::from_iter(playbook.graph.order().iter().copied());
        steps.retain(|&step| playbook.waits_for_approval(step));
        steps.sort_by_key(|&step| playbook.steps[step].is_rollback);
        if let Some(rollback) = rollback {
            steps = rollback
                .writes
                .iter()
                .rev()
                .filter_map(|&write| playbook.rollback_of(write))
                .collect();
        }
        let mut all = Vec::new();
        for index in steps {
            let step = &playbook.steps[index];
            let commands = self.commands_of(index, rollback.map_or(before, |it| &it.results))?;
            let only =
                if step.is_rollback && rollback.is_none() { ", only to roll back" } else { "" };
            if !commands.is_empty() {
                all.push(format!(
                    "{}{only}:\n  {}",
                    step.step_id,
                    commands.join("\n").replace('\n', "\n  ")
                ));
            } else if rollback.is_some() {
                all.push(format!("{}: the program's own code", step.step_id));
            }
        }
        // A later command may have shown that something in an earlier one is a secret.
        Ok(all.iter().map(|text| self.secrets.mask(text)).collect())
    }

    fn warnings(&self, rollback: Option<&Rollback>) -> Result<Vec<String>, Error> {
        let Definition { agent, playbook, runbooks, .. } = &*self.definition;
        if !playbook.writes() {
            return Ok(Vec::new());
        }
        let mut all = earlier::warnings(&agent.registry(), rollback.map(|it| &*it.of.header.run))?;
        let Some(rollback) = rollback else {
            for (&index, runbook) in runbooks.iter().filter(|(_, it)| !it.writes().is_empty()) {
                let (step, writes) = (&playbook.steps[index].step_id, runbook.writes().join(", "));
                all.push(format!(
                    "The runbook of {step} WRITES, and no rollback undoes that: {writes}."
                ));
            }
            return Ok(all);
        };
        if rollback.of.header.yaml != self.secrets.mask(&playbook.yaml) {
            all.push("The playbook has been edited since that run.".into());
        }
        for step in &rollback.staying {
            all.push(format!("The writes of {step} have no rollback, and will remain."));
        }
        for call in rollback.of.writes().filter(|call| call.has_unknown_effect()) {
            all.push(format!(
                "The effect of {}: {} {} is UNKNOWN, and it may still land.",
                call.step, call.tool, call.arguments
            ));
        }
        Ok(all)
    }
}
