//! What the passes of a runner share, and how a pass is made from it.

use std::sync::Arc;

use runbook_format::PlannedPass;

use crate::browser::Chromium;
use crate::environment::Environment;
use crate::pass::PassContext;
use crate::selection::Job;
use crate::steps::PassRunner;
use crate::unique::{slug, unique_text};
use crate::{Cancel, Harness};

pub(super) struct Shared {
    pub(super) environment: Arc<Environment>,
    pub(super) harness: Arc<Harness>,
    pub(super) chromium: Arc<Chromium>,
}

impl Shared {
    pub(super) fn new_pass(&self, job: &Job, plan: &PlannedPass, cancel: &Cancel) -> PassRunner {
        let loaded = &job.loaded;
        let unique = match &self.environment.settings.run_id {
            Some(id) => format!("{}-{}", unique_text(), slug(id)),
            None => unique_text(),
        };
        let context = PassContext {
            environment: self.environment.clone(),
            cancel: cancel.clone(),
            runbook: loaded.runbook.clone(),
            script: job.script(),
            plan: plan.clone(),
            is_isolated: loaded.scheduling.isolated,
            custom_types: loaded.module.placeholders.clone(),
            unique,
            own_app: Default::default(),
            app_log: Arc::default(),
            upstreams: Default::default(),
            phase: Default::default(),
            stand_in: Default::default(),
        };
        PassRunner::new(context, loaded.module.clone(), self.harness.clone(), self.chromium.clone())
    }
}
