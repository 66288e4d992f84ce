//! `probe`: looks for faults that no step checks.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use runbook_format::Error;
use runbook_runner::probe::{self, Probed, Probing, Report};
use runbook_runner::record::remove_combined;
use runbook_runner::{Cancel, Harness, Settings};
use serde_json::json;

use super::run::{self, Connection};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD, count, style_of};

/// How often a log that is no terminal is told how far the probes are.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: every draft and active api runbook]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Probe the app on this host, though it is not loopback [default: RUNBOOKS_ALLOW_HOST]
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    #[command(flatten)]
    connection: Connection,
}

fn prepare(global: &Global, arguments: &Arguments) -> Result<Probing> {
    let mut settings: Settings = arguments.connection.settings()?;
    // No file of an earlier run may be taken for that of one which is refused.
    let root = global.root()?;
    remove_combined(&root, &settings)?;
    if arguments.ids.is_empty() {
        probe::forget(&root, None)?;
    }
    settings.allowed_hosts.extend(arguments.allow_host.iter().cloned());
    let project = global.project()?;
    project.check_settings()?;
    let runbooks = run::load_all(&project, &arguments.ids)?;
    if runbooks.invalid.is_empty() && !runbooks.valid.iter().any(|it| Probing::takes(it)) {
        let folder = &project.config.runbooks_folder;
        return Err(Error::new(format!("there is no api runbook to probe in {folder}")));
    }
    let mut probing = Probing::new(project, Harness::new(), settings, &runbooks.valid)?;
    for (id, problems) in runbooks.invalid {
        probing.add_invalid(id, &problems);
    }
    Ok(probing)
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let (start, cancel) = (Instant::now(), Cancel::new());
    let probing = prepare(global, &arguments)?;
    run::cancel_on_signals(&cancel)?;
    let (is_terminal, mut last_told) = (std::io::stderr().is_terminal(), start);
    let probed = probing.run(&cancel, &mut |done, all| {
        if is_terminal {
            let line =
                if done < all { format!("probing: {done} of {all} passes") } else { String::new() };
            let _ = write!(std::io::stderr(), "\r{:40}\r{line}", "");
        } else if last_told.elapsed() >= LOG_INTERVAL {
            output::note(format_args!("probing: {done} of {all} passes"));
            last_told = Instant::now();
        }
    })?;
    if global.json {
        print_json(&probed);
    } else {
        print_text(&probed.reports, start.elapsed());
    }
    for warning in &probed.warnings {
        output::warning(warning);
    }
    probed.written?;
    if cancel.is_cancelled() {
        return Ok(Exit::Interrupted);
    }
    Ok(Exit::from_success(probed.reports.iter().all(Report::is_clean)))
}

fn all<'r, T>(reports: &'r [Report], part: fn(&'r Report) -> &'r Vec<T>) -> Vec<&'r T> {
    reports.iter().flat_map(part).collect()
}

fn result(reports: &[Report]) -> &'static str {
    if reports.iter().any(|report| !report.findings.is_empty()) {
        "failed"
    } else if reports.iter().all(Report::is_clean) {
        "passed"
    } else {
        "incomplete"
    }
}

fn print_json(Probed { reports, warnings, .. }: &Probed) {
    output::json(&json!({
        "result": result(reports),
        "probes": reports.iter().map(|report| report.probes).sum::<usize>(),
        "findings": all(reports, |it| &it.findings),
        "unstated": all(reports, |it| &it.unstated),
        "accepted": all(reports, |it| &it.accepted),
        "notRun": all(reports, |it| &it.not_run),
        "skipped": all(reports, |it| &it.skipped),
        "cleanupFailures": all(reports, |it| &it.cleanup_failures),
        "warnings": warnings,
    }));
}

fn print_text(reports: &[Report], took: Duration) {
    for remark in reports.iter().flat_map(Report::remarks) {
        say!("{remark}");
    }
    for (heading, text) in reports.iter().flat_map(Report::problems) {
        say!("\n{BOLD}{heading}{BOLD:#}\n{text}\n");
    }
    let mut parts = vec![count(all(reports, |it| &it.findings).len(), "finding")];
    let probes_in = |gaps: Vec<&probe::Gap>| gaps.iter().map(|gap| gap.probes.len()).sum();
    for (number, what) in [
        (all(reports, |it| &it.accepted).len(), "accepted"),
        (all(reports, |it| &it.unstated).len(), "unstated"),
        (probes_in(all(reports, |it| &it.not_run)), "could not run"),
        (probes_in(all(reports, |it| &it.skipped)), "skipped"),
        (all(reports, |it| &it.cleanup_failures).len(), "not cleaned up"),
    ] {
        parts.extend((number > 0).then(|| format!("{number} {what}")));
    }
    let probes = count(reports.iter().map(|report| report.probes).sum(), "probe");
    let (result, seconds) = (result(reports), took.as_secs_f64());
    let style = style_of(result);
    say!("{style}{result}{style:#}: {probes} in {seconds:.2} s ({})", parts.join(", "));
}
