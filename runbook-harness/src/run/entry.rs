//! A runbook with its plan and its code, and the part of it that is to run.

use std::sync::{Arc, OnceLock};

use runbook_core::diagnostic::Diagnostic;
use runbook_format::config::Scheduling;
use runbook_format::script::Script;
use runbook_format::syntax::{Bullet, Part};
use runbook_format::{
    Checked, Error, Plan, PlannedCell, PlannedPass, Project, Runbook, Surface, UpstreamMode,
};

use super::{Run, Variables, names};
use crate::check::Question;
use crate::code::Module;

/// A runbook that can be run.
pub struct Entry {
    pub runbook: Runbook,
    pub plan: Plan,
    pub(crate) module: Module,
    pub(crate) scheduling: Scheduling,
    warnings: Vec<Diagnostic>,
}

/// One pass to run.
pub struct Job {
    pub entry: Arc<Entry>,
    /// The place in the plan.
    pub pass: usize,
    /// The cells to report, in run order. The steps that they need run too.
    pub selected: Vec<PlannedCell>,
    /// The jobs of a runbook share it, so it is made for the first and freed with the last.
    pub(super) script: Arc<OnceLock<Script>>,
}

impl Entry {
    pub fn new(project: &Project, mut checked: Checked, module: Module) -> Result<Self, Error> {
        let warnings = std::mem::take(&mut checked.warnings);
        let runbook = checked.valid()?;
        if let Some(problem) = runbook.nothing_to_run() {
            return Err(Error::in_file(&runbook.source, &[problem]));
        }
        let mut scheduling = project.config.harness.scheduling(&runbook.id);
        scheduling.isolated |= module.isolated;
        let mut plan = Plan::new(project, &runbook);
        if runbook.front.surface == Surface::Ui {
            let variables = Variables::load(project)?;
            for pass in &mut plan.passes {
                let account =
                    pass.key.role.as_ref().and_then(|role| project.config.accounts.get(role));
                pass.no_account |=
                    account.is_some_and(|account| variables.of_account(account).is_err());
            }
        }
        Ok(Self { plan, runbook, module, scheduling, warnings })
    }

    pub(crate) fn is_ui(&self) -> bool {
        self.runbook.front.surface == Surface::Ui
    }

    pub(crate) fn is_mocked(&self) -> bool {
        self.is_ui() && self.runbook.front.upstream == UpstreamMode::Mocked
    }

    /// A job for each pass in which `selects` takes a cell.
    pub fn jobs(
        self: &Arc<Self>,
        mut selects: impl FnMut(&PlannedPass, PlannedCell) -> bool,
    ) -> Vec<Job> {
        let script = Arc::new(OnceLock::new());
        let job = |(index, pass): (usize, &PlannedPass)| {
            let selected: Vec<_> =
                pass.in_run_order(&self.runbook).filter(|&cell| selects(pass, cell)).collect();
            (!selected.is_empty()).then(|| Job {
                entry: self.clone(),
                pass: index,
                selected,
                script: script.clone(),
            })
        };
        self.plan.passes.iter().enumerate().filter_map(job).collect()
    }

    /// `<runbook id>::S01 <title> as <role> in <case> @ <viewport>`.
    pub fn test_name(&self, pass: &PlannedPass, step: usize) -> String {
        [self.runbook.id.as_str(), "::", &pass.key.test_name(&self.runbook.steps[step])].concat()
    }

    /// What runbooks are sorted by: those tagged `critical` run first.
    pub fn rank(&self) -> impl Ord + use<> {
        (!self.runbook.front.has_tag("critical"), self.runbook.id.clone())
    }

    /// What to say before the runbook runs.
    pub fn warnings(&self, run: &Run) -> Vec<String> {
        let Runbook { id, source, front, preconditions, cleanup, .. } = &self.runbook;
        let mut warnings: Vec<String> = (self.warnings.iter())
            .map(|one| {
                format!(
                    "{}:{}: {}; {}",
                    source.path,
                    source.line(one.span),
                    one.message,
                    one.help.as_deref().unwrap_or_default()
                )
            })
            .collect();
        let reasons: Vec<_> = front.review.iter().map(|mark| mark.reason.as_str()).collect();
        warnings.extend((!reasons.is_empty()).then(|| {
            format!("{id} is in review ({}), so its text may be wrong", reasons.join(", "))
        }));
        let left_out = self.plan.passes.iter().filter(|pass| pass.no_account);
        for role in left_out
            .filter_map(|pass| pass.key.role.as_ref())
            .collect::<std::collections::BTreeSet<_>>()
        {
            let why = run
                .project
                .config
                .accounts
                .get(role)
                .and_then(|own| run.variables.of_account(own).err());
            let why = why
                .map_or("`accounts` in the config does not list it".into(), |why| why.to_string());
            warnings.push(format!("{id}: nothing is proven for {role}: {why}"));
        }
        let sections = [("Preconditions", preconditions), ("Cleanup", cleanup)];
        for (name, _) in
            sections.iter().filter(|own| !self.module.has_functions() && is_only_prose(own.1))
        {
            warnings.push(format!("{id}: nothing does what {name} says; give it an `http` block or a function, or start it with `Note:`"));
        }
        let has_blocks = cleanup
            .iter()
            .flat_map(|bullet| &bullet.parts)
            .any(|part| matches!(part, Part::Block(_)));
        if has_blocks && !self.module.has_functions() && run.harness.sign_in.is_none() {
            let script = self.compile();
            let in_targets = |name: &&str| {
                script
                    .cleanup
                    .iter()
                    .any(|errand| errand.request.target.value.names().any(|own| own == *name))
            };
            let unbound = script
                .uncaptured_in_cleanup()
                .filter(in_targets)
                .filter(|name| names::reserved(name).is_ok() && !run.values.contains_key(*name));
            warnings.extend(unbound.map(|name| {
                format!(
                    "{id}: nothing gives `<{name}>` a value, so its block in Cleanup is never sent"
                )
            }));
        }
        warnings
    }

    pub(crate) fn compile(&self) -> Script {
        Script::new(&self.runbook, &self.module.code)
    }

    /// Calls the `#[placeholder]` functions.
    pub(crate) fn answer(&self, questions: Vec<Question>) -> Vec<(Question, bool)> {
        let answer = |question: Question| {
            let fits = self.module.fits_placeholder(question.0, &question.1);
            (question, fits)
        };
        questions.into_iter().map(answer).collect()
    }
}

/// Whether a section says that something is so or is done, and has no block to see to it.
fn is_only_prose(bullets: &[Bullet]) -> bool {
    let parts =
        || bullets.iter().filter(|bullet| !bullet.heads_cases).flat_map(|bullet| &bullet.parts);
    let says_something = |part: &Part| {
        let Part::Prose(text) = part else { return false };
        let first = text.as_str().split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        first
            .is_some_and(|word| !["no", "none", "nothing", "note"].contains(&&*word.to_lowercase()))
    };
    parts().any(says_something) && parts().all(|part| matches!(part, Part::Prose(_)))
}

impl Job {
    pub fn plan(&self) -> &PlannedPass {
        &self.entry.plan.passes[self.pass]
    }
}
