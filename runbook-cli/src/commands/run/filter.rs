//! Which cells run.

use std::fmt::Display;

use runbook_format::syntax::{Frontmatter, Step};
use runbook_format::{
    Case, Error, PlannedCell, PlannedPass, Role, Runbook, StepId, Surface, Viewport,
};
use runbook_runner::Job;

use crate::exit::Result;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filter {
    /// Only the runbooks with one of these tags
    #[arg(long, value_delimiter = ',')]
    tag: Vec<String>,
    /// Only the runbooks of this surface: api or ui
    #[arg(long)]
    surface: Option<Surface>,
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
    pub(super) shard: Option<Shard>,
}

/// `--shard 2/3`.
#[derive(Clone, Copy)]
pub(super) struct Shard {
    pub(super) number: usize,
    pub(super) of: usize,
}

fn shard(text: &str) -> std::result::Result<Shard, &'static str> {
    let (number, of) = text.split_once('/').unwrap_or_default();
    match (number.parse(), of.parse()) {
        (Ok(number), Ok(of)) if (1..=of).contains(&number) => Ok(Shard { number, of }),
        _ => Err("it must look like 2/3, and count from 1"),
    }
}

impl Filter {
    pub(super) fn takes_runbook(&self, front: &Frontmatter) -> bool {
        (self.tag.is_empty() || self.tag.iter().any(|tag| front.has_tag(tag)))
            && self.surface.is_none_or(|surface| surface == front.surface)
    }

    pub(super) fn takes_cell(
        &self,
        runbook: &Runbook,
        pass: &PlannedPass,
        cell: PlannedCell,
    ) -> bool {
        let step = &runbook.steps[cell.step];
        (self.role.is_empty() || self.role.contains(&role_of(pass, step)))
            && is_among(pass.data_case.as_ref(), &self.case)
            && is_among(pass.key.viewport.as_ref(), &self.viewport)
            && is_among(Some(&step.id.value), &self.step)
    }

    /// A value that is mistyped beside a right one would drop its cells in silence.
    pub(super) fn check(&self, jobs: &[Job]) -> Result<()> {
        require("tag", &self.tag, jobs, |tag, job| job.loaded.runbook.front.has_tag(tag))?;
        require("case", &self.case, jobs, |case, job| {
            job.loaded.runbook.front.cases.contains(case)
        })?;
        require("viewport", &self.viewport, jobs, |viewport, job| {
            job.plan().key.viewport.as_ref() == Some(viewport)
        })?;
        require("step", &self.step, jobs, |id, job| {
            steps_of(job).any(|step| step.id.value == *id)
        })?;
        require("role", &self.role, jobs, |role, job| {
            steps_of(job).any(|step| role_of(job.plan(), step) == *role)
        })
    }
}

/// No `wanted` values at all let everything through.
fn is_among<T: PartialEq>(value: Option<&T>, wanted: &[T]) -> bool {
    wanted.is_empty() || value.is_some_and(|value| wanted.contains(value))
}

/// The pass's role or, with role tracking off, the step's `As:`.
fn role_of(pass: &PlannedPass, step: &Step) -> Role {
    let account = step.account.as_ref().map(|account| &account.value);
    pass.key.role.as_ref().or(account).cloned().unwrap_or_else(Role::anonymous)
}

fn steps_of(job: &Job) -> impl Iterator<Item = &Step> {
    job.selected.iter().map(|cell| &job.loaded.runbook.steps[cell.step])
}

fn require<T: Display>(
    flag: &str,
    values: &[T],
    jobs: &[Job],
    selects: fn(&T, &Job) -> bool,
) -> Result<()> {
    for value in values {
        if !jobs.iter().any(|job| selects(value, job)) {
            return Err(Error::new(format!("--{flag} {value} selects no cell")));
        }
    }
    Ok(())
}
