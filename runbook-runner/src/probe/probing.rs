//! One run of probes from start to end, as every front end does it.

use std::collections::BTreeMap;
use std::sync::Arc;

use runbook_format::{Error, Project, RunbookId};

use super::catalog::Catalog;
use super::lasting::NUMBER;
use super::planner::{self, Means};
use super::report::{Finding, Gap, Report, add_gap};
use super::rules::Rules;
use super::series::Series;
use super::{junit, store};
use crate::environment::Environment;
use crate::record::remove_combined;
use crate::schedule::Progress;
use crate::{Cancel, Harness, LoadedRunbook, Runner, Selection, Settings};

/// The probes of some runbooks, planned and ready to run.
pub struct Probing {
    runner: Runner,
    runbooks: Vec<Arc<LoadedRunbook>>,
    series: Vec<Series>,
    reports: BTreeMap<RunbookId, Report>,
}

/// What a [`Probing`] came to.
pub struct Probed {
    /// One for each runbook, by id.
    pub reports: Vec<Report>,
    /// What a user should know of the config.
    pub warnings: Vec<String>,
    /// Why the reports could not be stored, if they could not.
    pub written: Result<(), Error>,
}

impl Probing {
    /// Whether a runbook has requests to derive probes from.
    pub fn takes(loaded: &LoadedRunbook) -> bool {
        !loaded.is_ui()
    }

    /// Plans the probes, and removes the reports that they are to replace. It sends nothing yet.
    /// Fails if the app is on a host that [`Settings::allowed_hosts`] does not name.
    pub fn new(
        project: Project,
        harness: Harness,
        mut settings: Settings,
        runbooks: &[Arc<LoadedRunbook>],
    ) -> Result<Self, Error> {
        let runbooks: Vec<_> = runbooks.iter().filter(|it| Self::takes(it)).cloned().collect();
        let ids: Vec<_> = runbooks.iter().map(|loaded| loaded.runbook.id.clone()).collect();
        store::forget(&project.root, Some(&ids))?;
        // Each of nextest's processes would overwrite the others' file.
        settings.junit_file = settings.junit_file.filter(|_| settings.nextest.is_none());
        remove_combined(&project.root, &settings)?;
        settings.probe = true;
        let has_sign_in_function = harness.sign_in.is_some();
        let runner = Runner::new(project, harness, settings)?;
        let environment = runner.environment().clone();
        require_allowed_host(&environment)?;

        let project = &environment.project;
        let probed: Vec<_> = runbooks.iter().map(|it| &*it.runbook).collect();
        let catalog =
            Arc::new(Catalog::new(project, &probed, environment.settings.nextest.as_ref()));
        let (config, registry) = (&project.config.harness, project.registry.as_ref());
        let roles = registry.into_iter().flat_map(|registry| registry.roles()).map(|role| {
            (
                role.clone(),
                has_sign_in_function || role.is_anonymous() || config.sign_in_of(role).is_some(),
            )
        });
        let mut means = Means {
            roles: roles.collect(),
            has_document: environment.contract.is_some(),
            is_in_process: environment.app.is_in_process(),
            may_try_password: environment.settings.nextest.is_none(),
        };
        let (mut series, mut reports) = (Vec::new(), BTreeMap::new());
        for loaded in &runbooks {
            let mut report = Report::new(&loaded.runbook);
            if let Some(job) =
                Selection::new(std::slice::from_ref(loaded), |_, _, _| true).jobs().first()
            {
                let script = job.script();
                let planned = planner::plan(
                    loaded,
                    &Rules::new(&loaded.runbook, &script, &catalog, registry),
                    &mut means,
                );
                for (probe, reason) in planned.skipped {
                    let gap = Gap {
                        runbook: report.id.clone(),
                        probes: [probe].into(),
                        reason,
                        detail: String::new(),
                    };
                    add_gap(&mut report.skipped, gap);
                }
                for (seat, probes) in planned.series.into_values() {
                    series.push(Series {
                        job: job.clone(),
                        seat,
                        probes,
                        catalog: catalog.clone(),
                        is_alone: false,
                    });
                }
            }
            reports.insert(report.id.clone(), report);
        }
        Ok(Self { runner, runbooks, series, reports })
    }

    /// Reports a runbook that could not be read as one whose probes did not run.
    pub fn add_invalid(&mut self, id: RunbookId, problems: &Error) {
        let mut report = Report::empty(id.clone(), String::new());
        let (probes, reason) = (["all".to_owned()].into(), "the runbook is invalid".to_owned());
        report.not_run.push(Gap {
            runbook: id.clone(),
            probes,
            reason,
            detail: problems.to_string(),
        });
        self.reports.insert(id, report);
    }

    /// Runs the probes, stops the app, and stores the reports. `on_progress` is told how many passes
    /// have ended, and of how many.
    pub fn run(
        self,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(usize, usize),
    ) -> Result<Probed, Error> {
        let Self { mut runner, runbooks, mut series, mut reports } = self;
        let (mut done, mut all) = (0, series.len());
        // The second round has the probes that must be repeated with nothing beside them.
        while !series.is_empty() {
            on_progress(done, all);
            let round = std::mem::take(&mut series);
            runner.run_tasks(round, cancel, &mut |progress| {
                let Progress::Finished(result) = progress else { return };
                (done, all) = (done + 1, all + usize::from(result.suspects.is_some()));
                series.extend(result.suspects);
                if let Some(report) = reports.get_mut(&result.report.id) {
                    report.add(result.report);
                }
                on_progress(done, all);
            })?;
        }
        let teardown_failures = runner.finish(cancel);
        if let Some(report) = reports.values_mut().next() {
            report.cleanup_failures.extend(teardown_failures);
        }
        let environment = runner.environment();
        for loaded in &runbooks {
            if let Some(report) = reports.get_mut(&loaded.runbook.id) {
                conclude(report, loaded, environment);
            }
        }
        let reports: Vec<_> = reports.into_values().collect();
        let mut warnings = idle_acceptances(&reports, environment);
        warnings.extend(environment.overload.warning());
        let written = write(&reports, environment).map_err(Error::from);
        Ok(Probed { reports, warnings, written })
    }
}

fn require_allowed_host(environment: &Environment) -> Result<(), Error> {
    if environment.app.is_in_process() {
        return Ok(());
    }
    let base = environment.app.base_url().map_err(|error| {
        let help = error.findings.first().and_then(|first| first.help.clone()).unwrap_or_default();
        Error::new(format!("{error}\nhelp: {help}"))
    })?;
    let host = base.url().host_str().unwrap_or_default();
    let is_it = |allowed: &String| {
        allowed.trim_matches(['[', ']']).eq_ignore_ascii_case(host.trim_matches(['[', ']']))
    };
    if base.is_loopback() || environment.settings.allowed_hosts.iter().any(is_it) {
        return Ok(());
    }
    Err(Error::new(format!(
        "probes write and delete data, and {host} is not loopback\nhelp: if that server is yours to test, pass `--allow-host {host}`, or set RUNBOOKS_ALLOW_HOST={host}"
    )))
}

/// Puts the report into an order that does not depend on timing, and applies the config.
fn conclude(report: &mut Report, loaded: &LoadedRunbook, environment: &Environment) {
    let key = |it: &Finding| {
        (it.step.clone(), it.kind, it.role.clone(), it.case.clone(), it.request.clone())
    };
    let steps = loaded.runbook.steps.iter();
    let numbers = steps.filter_map(|step| step.id.value.as_str().get(1..)?.parse::<u64>().ok());
    let mut number = numbers.max().unwrap_or(0);
    for findings in [&mut report.findings, &mut report.unstated] {
        findings.sort_by_cached_key(key);
        for finding in findings {
            number = number.saturating_add(1);
            for paste in &mut finding.paste {
                paste.file = paste.file.replace(NUMBER, &format!("{number:02}"));
                paste.markdown = paste.markdown.replace(NUMBER, &format!("{number:02}"));
            }
        }
    }
    report.not_run.sort_by(|one, other| one.probes.cmp(&other.probes));
    report.skipped.sort_by(|one, other| one.probes.cmp(&other.probes));
    let entries = &environment.project.config.harness.accepted_findings;
    for mut finding in std::mem::take(&mut report.findings) {
        let entry = entries.iter().find(|entry| finding.is_accepted_by(entry));
        finding.reason = entry.map(|entry| entry.reason.clone());
        if entry.is_some() { &mut report.accepted } else { &mut report.findings }.push(finding);
    }
}

/// An entry that fits nothing would hide the fault if it came back.
fn idle_acceptances(reports: &[Report], environment: &Environment) -> Vec<String> {
    let mut warnings = Vec::new();
    for entry in &environment.project.config.harness.accepted_findings {
        let report = reports.iter().find(|report| report.id == entry.runbook);
        if report.is_some_and(|it| {
            it.not_run.is_empty() && !it.accepted.iter().any(|it| it.is_accepted_by(entry))
        }) {
            let (kind, id) = (entry.kind, &entry.runbook);
            warnings.push(format!("`harness.probes.accept` has {kind} for {id}, which no probe found; remove that entry"));
        }
    }
    warnings
}

fn write(reports: &[Report], environment: &Environment) -> std::io::Result<()> {
    let root = &environment.project.root;
    for report in reports.iter().filter(|report| report.id.is_well_formed()) {
        store::write(root, report)?;
    }
    let Some(file) = &environment.settings.junit_file else { return Ok(()) };
    let path = root.join(file);
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(runbook_core::files::at(&path))?;
    }
    junit::write(&path, reports)
}
