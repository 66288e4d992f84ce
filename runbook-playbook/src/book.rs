//! A playbook with its code.

use std::sync::Arc;

use crate::run::{Definition, Handlers};
use crate::{Error, Evidence, Finding, Plan, Playbook};

/// A playbook whose code matches its YAML. It can make any number of plans.
#[derive(Clone)]
pub struct Book {
    pub(crate) definition: Arc<Definition>,
    pub(crate) handlers: Arc<Handlers>,
}

impl Book {
    /// What the YAML says.
    pub fn playbook(&self) -> &Playbook {
        &self.definition.playbook
    }

    /// Builds the context and runs the read steps that wait for no write. That gives the before-state.
    ///
    /// `targets` are the identifiers of what is to be changed, as the approver will see them.
    pub async fn plan(
        &self,
        targets: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Plan, Error> {
        self.start(targets.into_iter().map(Into::into).collect(), None).await
    }

    /// Like [`Book::plan`], for the resources of a finding that meets the trigger conditions.
    pub async fn plan_for(&self, finding: &Finding) -> Result<Plan, Error> {
        if !self.playbook().is_for(finding) {
            let (id, Finding { category, severity, .. }) = (&self.playbook().playbook_id, finding);
            return Err(Error::Refused(format!(
                "{id} is not for a {severity} finding of `{category}`"
            )));
        }
        self.start(finding.resources.clone(), Some(finding.clone())).await
    }

    /// Like [`Book::plan`], for rolling back an earlier run of this playbook that failed or was killed.
    ///
    /// The rollback steps of the writes that remain get that run's before-state, and run the last first.
    pub async fn plan_rollback(&self, run: &Evidence) -> Result<Plan, Error> {
        Plan::make_rollback(self.definition.clone(), self.handlers.clone(), run).await
    }

    /// Registers a candidate, so that [`Agent::playbook`](crate::Agent::playbook) has it from now on.
    pub fn save(&self) -> Result<(), Error> {
        if !self.playbook().is_candidate {
            return Err(Error::Refused(
                "only a generated candidate can be saved; use `Agent::register` for other playbooks".into(),
            ));
        }
        let agent = &self.definition.agent;
        agent.registry().save(&agent.name(), self.playbook())
    }

    async fn start(&self, targets: Vec<String>, finding: Option<Finding>) -> Result<Plan, Error> {
        Plan::new(self.definition.clone(), self.handlers.clone(), targets, finding).await
    }
}
