//! `run`.

mod filter;
mod print;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use filter::Filter;
use print::{Progress, print_json, print_summary};
use runbook_format::{Error, Project, RunResult};
use runbook_harness::engine::{self, Collector, Entry, Job, Module, Options, Run, RunbookResult};
use runbook_harness::{Harness, Json};

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: every draft and active runbook]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Where the app runs. None is started then [default: RUNBOOKS_BASE_URL, else the config]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How many passes run at once [default: 32]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The time for one request [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Give `<NAME>` a value: a string with =, JSON with :=
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
    /// Also write one JUnit file for all that ran
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Keep the exchanges and a screenshot of each cell for `runbook report`, not only of failures
    #[arg(long)]
    evidence: bool,
    /// Write the run reports, last_run and status
    #[arg(long, conflicts_with = "shard")]
    record: bool,
    #[command(flatten)]
    filter: Filter,
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("it must be a number of seconds, from 0.001 to 86400")
}

/// Not read by clap, whose error would repeat a value that may be a secret.
fn variable(text: &str) -> Result<(String, Json)> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim_end_matches(':').contains(':'))
        .ok_or_else(|| Error::new("--var takes NAME=VALUE"))?;
    Ok(match name.strip_suffix(':') {
        Some(name) => (
            name.into(),
            Json::parse(value)
                .map_err(|error| Error::new(format!("--var {name}: not JSON: {error}")))?,
        ),
        None => (name.into(), value.into()),
    })
}

/// The runbooks to run, in order, and those that cannot be.
fn load(project: &Project, arguments: &Arguments) -> Result<(Vec<Arc<Entry>>, Vec<RunbookResult>)> {
    let (mut entries, mut invalid, filter) = (Vec::new(), Vec::new(), &arguments.filter);
    let files = project.select(&arguments.ids)?;
    // Not by a capability or a glob, which leave out what is deprecated.
    let named: Vec<_> = arguments
        .ids
        .iter()
        .filter(|id| id.contains('.') && !id.contains('*'))
        .map(|id| project.one(id))
        .collect::<Result<_>>()?;
    for file in files {
        let checked = project.read(&file);
        let front = &checked.runbook.front;
        // What the tags of an invalid runbook are, nobody knows.
        let fits = !checked.problems.is_empty()
            || (filter.tag.is_empty() || filter.tag.iter().any(|tag| front.has_tag(tag)))
                && filter.surface.is_none_or(|surface| surface == front.surface);
        if !fits || !checked.runbook.runs_unasked() && !named.contains(&file) {
            continue;
        }
        let first_case = front.cases.iter().find(|case| filter.case.contains(case)).cloned();
        match Entry::new(project, checked, Module::default()) {
            Ok(mut entry) => {
                first_case.inspect(|case| entry.plan.run_once_in(case));
                entries.push(Arc::new(entry));
            }
            Err(problems) => invalid.push(RunbookResult::invalid(file.id, &problems)),
        }
    }
    entries.sort_by_cached_key(|entry| entry.rank());
    Ok((entries, invalid))
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let start = Instant::now();
    let junit_file = arguments.junit.clone().map(std::path::absolute).transpose()?;
    let junit_file = junit_file.or_else(|| engine::junit_file(&global.root().ok()?));
    // If this run ends early, the file of the last one must not be taken for its own.
    if let Some(file) = junit_file.as_ref().filter(|file| file.is_file()) {
        engine::junit::check_replaceable(file)?;
        std::fs::remove_file(file)?;
    }
    let project = global.project()?;
    project.check_settings()?;
    let (entries, invalid) = load(&project, &arguments)?;
    invalid
        .iter()
        .flat_map(|own| &own.problems)
        .for_each(|problems| output::error(format_args!("{problems}\n")));
    let filter = &arguments.filter;
    let mut jobs: Vec<Job> = entries
        .iter()
        .flat_map(|entry| entry.jobs(|pass, cell| filter.takes(entry, pass, cell)))
        .collect();
    if invalid.is_empty() {
        filter.check(&jobs)?;
        if jobs.is_empty() {
            return Err(Error::new(format!(
                "there is nothing to run in {}",
                project.config.runbooks_folder
            )));
        }
    }
    // Each shard knows all the runbooks, so that one whose shard is missing can be told from none.
    let mut collector = Collector::new(&jobs);
    collector.results.extend(invalid);
    if let Some((own, all)) = filter.shard {
        jobs = jobs.into_iter().skip(own - 1).step_by(all).collect();
    }

    let records = arguments.record || filter.shard.is_none() && engine::records()?;
    let values = arguments.var.iter().map(|text| variable(text)).collect::<Result<Vec<_>>>()?;
    for (name, _) in &values {
        if !entries.iter().any(|entry| entry.runbook.source.text.contains(&format!("<{name}>"))) {
            output::warning(format_args!("--var: no runbook has `<{name}>`"));
        }
    }
    let options = Options {
        base_url: arguments.base_url.clone(),
        jobs: arguments.jobs,
        timeout: arguments.timeout,
        values,
        evidence: arguments.evidence,
        package: None,
        rerun: rerun(global, &arguments),
    };
    let run = Run::new(project, Harness::new(), options)?;
    collector.entries.iter().flat_map(|entry| entry.warnings(&run)).for_each(output::warning);
    let mut progress = Progress::new(jobs.iter().map(|job| job.selected.len()).sum(), !global.json);
    let summary = engine::run(&run, jobs, |pass| {
        progress.show(&pass);
        collector.add(pass);
    })?;
    progress.clear();

    let recorded = collector.finish(&run.project, &summary, junit_file.as_deref(), records);
    let result =
        collector.results.iter().map(RunbookResult::result).max().unwrap_or(RunResult::Passed);
    if global.json {
        print_json(&collector, result);
    } else {
        collector.grids().for_each(|grid| say!("\n{grid}"));
        print_summary(&collector, result, start.elapsed());
    }
    collector.warnings().for_each(output::warning);
    collector.cleanup_failures().for_each(|failure| output::error(format_args!("{failure}\n")));
    if summary.interrupted {
        recorded.err().into_iter().for_each(output::error);
        return Ok(Exit::Interrupted);
    }
    recorded?.iter().for_each(|line| eprintln!("{line}"));
    Ok(Exit::from_success(collector.passed()))
}

fn rerun(global: &Global, arguments: &Arguments) -> engine::Rerun {
    let mut same: Vec<String> =
        global.root.iter().flat_map(|root| ["--root".into(), root.display().to_string()]).collect();
    same.extend(arguments.base_url.iter().flat_map(|url| ["--base-url".into(), url.clone()]));
    // A value may be a secret.
    same.extend(arguments.var.iter().flat_map(|text| {
        ["--var".into(), format!("{}=…", text.split('=').next().unwrap_or_default())]
    }));
    Box::new(move |entry, pass, step| {
        let mut words = [
            "runbook",
            "run",
            entry.runbook.id.as_str(),
            "--step",
            entry.runbook.steps[step].id.value.as_str(),
        ]
        .map(String::from)
        .to_vec();
        words.extend(pass.key.role.iter().flat_map(|role| ["--role".into(), role.to_string()]));
        words.extend(
            pass.key
                .case
                .iter()
                .filter(|case| !case.is_once())
                .flat_map(|case| ["--case".into(), case.to_string()]),
        );
        words.extend(
            pass.key
                .viewport
                .iter()
                .flat_map(|viewport| ["--viewport".into(), viewport.to_string()]),
        );
        [words, same.clone()].concat()
    })
}
