//! Which cells run.

use runbook_format::syntax::Step;
use runbook_format::{Case, Error, PlannedCell, PlannedPass, Role, StepId, Surface, Viewport};
use runbook_harness::engine::{Entry, Job};

use crate::exit::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filter {
    /// Only the runbooks with one of these tags
    #[arg(long, value_delimiter = ',')]
    pub(super) tag: Vec<String>,
    /// Only the runbooks of this surface: api or ui
    #[arg(long)]
    pub(super) surface: Option<Surface>,
    /// Only these roles
    #[arg(long, value_delimiter = ',')]
    role: Vec<Role>,
    /// Only these cases. A role that runs once builds the data of the first
    #[arg(long, value_delimiter = ',')]
    pub(super) case: Vec<Case>,
    /// Only these viewports
    #[arg(long, value_delimiter = ',')]
    viewport: Vec<Viewport>,
    /// Only these steps. The earlier ones of their pass run first
    #[arg(long, value_delimiter = ',')]
    step: Vec<StepId>,
    /// Only every Nth pass, from the Kth. `runbook record` merges the shards
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub(super) shard: Option<(usize, usize)>,
}

fn shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(own, all)| own.parse().ok().zip(all.parse().ok()));
    parts
        .filter(|(own, all)| (1..=*all).contains(own))
        .ok_or("it must look like 2/3, and count from 1")
}

impl Filter {
    pub(super) fn takes(&self, entry: &Entry, pass: &PlannedPass, cell: PlannedCell) -> bool {
        fn among<T: PartialEq>(wanted: &[T], own: Option<&T>) -> bool {
            wanted.is_empty() || own.is_some_and(|own| wanted.contains(own))
        }
        let step = &entry.runbook.steps[cell.step];
        let anonymous = Role::anonymous();
        let account = step.account.as_ref().map_or(&anonymous, |account| &account.value);
        among(&self.role, Some(pass.key.role.as_ref().unwrap_or(account)))
            && among(&self.case, pass.data_case.as_ref())
            && among(&self.viewport, pass.key.viewport.as_ref())
            && among(&self.step, Some(&step.id.value))
    }

    /// A value that is mistyped beside a right one would drop its cells in silence.
    pub(super) fn check(&self, jobs: &[Job]) -> Result<()> {
        let require = |flag: &str, value: &dyn std::fmt::Display, fits: &dyn Fn(&Job) -> bool| {
            jobs.iter()
                .any(fits)
                .then_some(())
                .ok_or_else(|| Error::new(format!("--{flag} {value} selects no cell")))
        };
        let has_step = |job: &Job, fits: &dyn Fn(&Step) -> bool| {
            job.selected.iter().any(|cell| fits(&job.entry.runbook.steps[cell.step]))
        };
        self.tag
            .iter()
            .try_for_each(|tag| require("tag", tag, &|job| job.entry.runbook.front.has_tag(tag)))?;
        self.case.iter().try_for_each(|case| {
            require("case", case, &|job| job.entry.runbook.front.cases.contains(case))
        })?;
        self.viewport.iter().try_for_each(|own| {
            require("viewport", own, &|job| job.plan().key.viewport.as_ref() == Some(own))
        })?;
        self.step.iter().try_for_each(|id| {
            require("step", id, &|job| has_step(job, &|step| step.id.value == *id))
        })?;
        self.role.iter().try_for_each(|role| {
            let signs = |step: &Step| {
                step.account.as_ref().map_or(role.is_anonymous(), |account| account.value == *role)
            };
            require("role", role, &|job| {
                job.plan()
                    .key
                    .role
                    .as_ref()
                    .map_or_else(|| has_step(job, &signs), |own| own == role)
            })
        })
    }
}
