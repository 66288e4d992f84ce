//! `run --watch`: runs each runbook again when it is saved.

mod alarm;
mod saves;
mod stamps;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use alarm::Alarm;
use runbook_core::files;
use runbook_format::{Error, Project, RunbookId};
use runbook_runner::record::JunitFolder;
use runbook_runner::{Cancel, Harness, Invocation, Runner, Settings, Work};
use saves::Seen;
use stamps::Stamps;

use super::options::{Options, print_nothing_ran};
use super::print::{Progress, conclude, print_end};
use super::{stop, work};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD, count};

struct Watch<'a> {
    global: &'a Global,
    options: &'a Options,
    root: PathBuf,
    settings: Settings,
    cancel: Cancel,
    alarm: Alarm,
    /// Whether passes are running, which Ctrl-C has to wait for.
    is_running: Arc<AtomicBool>,
    /// The config, `roles.json` and the other files that hold for every runbook.
    settings_files: Stamps,
    /// `None` while one of those is broken.
    project: Option<Project>,
    /// It keeps the app and the browser up.
    runner: Option<Runner>,
    seen: Seen,
    /// What was saved and has not run since, as when its round was refused.
    due: BTreeSet<RunbookId>,
    /// Why the runbooks' folder cannot be searched. It is shown once.
    listing_error: Option<Error>,
}

/// Ends only on Ctrl-C, or if the first round is refused.
pub(super) fn run(global: &Global, options: &Options) -> Result {
    let started = Watch::new(global, options).and_then(|mut watch| {
        watch.first_round()?;
        Ok(watch)
    });
    let mut watch = started.inspect_err(|_| options.mark_refused(global))?;
    let mut has_printed = true;
    while !watch.cancel.is_cancelled() && output::loss().is_none() {
        if has_printed {
            output::note("\nwatching for saves; Ctrl-C stops");
        }
        watch.alarm.wait();
        if !watch.cancel.is_cancelled() {
            has_printed = watch.look().unwrap_or_else(|error| {
                options.mark_refused(global);
                output::error(error);
                true
            });
        }
    }
    // Output that was lost decides the exit code by itself.
    Ok(if watch.cancel.is_cancelled() { Exit::Interrupted } else { Exit::Success })
}

impl<'a> Watch<'a> {
    fn new(global: &'a Global, options: &'a Options) -> Result<Self> {
        let (cancel, alarm) = (Cancel::new(), Alarm::new());
        let is_running = Arc::new(AtomicBool::new(false));
        let (ring, has_passes) = (alarm.bell(), is_running.clone());
        stop::cancel_and(&cancel, move || {
            if has_passes.load(Ordering::SeqCst) {
                stop::say_cleaning_up();
            }
            ring();
        })?;
        Ok(Self {
            global,
            options,
            root: global.root()?,
            settings: Settings { mutate: false, ..options.settings(global)? },
            cancel,
            alarm,
            is_running,
            settings_files: Stamps::default(),
            project: None,
            runner: None,
            seen: Seen::default(),
            due: BTreeSet::new(),
            listing_error: None,
        })
    }

    fn first_round(&mut self) -> Result<()> {
        let project = self.load_project()?;
        self.seen.look(&project)?;
        let work = work::asked_for(&project, self.options, &self.settings)?;
        self.round(&project, work)
    }

    /// Stops the app, and forgets the runbooks, so that the next look finds them all new.
    fn load_project(&mut self) -> Result<Project> {
        (self.project, self.runner, self.seen) = (None, None, Seen::default());
        let stamps = RefCell::new(Stamps::default());
        let project = Project::parse(&self.root, |path| {
            stamps.borrow_mut().add(&self.root, path);
            files::read(&self.root.join(path))
        });
        self.settings_files = stamps.into_inner();
        let project = project?;
        for path in project.settings_files().iter().chain([&project.config.secrets_file]) {
            self.settings_files.add(&self.root, path);
        }
        self.alarm.listen_to(&self.root.join(&project.config.runbooks_folder));
        Ok(self.project.insert(project).clone())
    }

    /// Runs what was saved since the last look. Says whether it printed anything.
    fn look(&mut self) -> Result<bool> {
        let changed_settings = self.settings_files.changed(&self.root).map(String::from);
        if let Some(path) = &changed_settings {
            announce(&format!("changed: {path}, so everything starts again"));
            self.load_project()?;
        }
        let Some(project) = self.project.clone() else { return Ok(false) };
        let changes = self.seen.look(&project);
        let last_error =
            std::mem::replace(&mut self.listing_error, changes.as_ref().err().cloned());
        if last_error.is_some() && last_error == self.listing_error && changed_settings.is_none() {
            return Ok(false);
        }
        let changes = changes?;
        if changed_settings.is_none() && changes.saved.is_empty() && changes.removed.is_empty() {
            return Ok(false);
        }
        if !changes.removed.is_empty() {
            announce(&format!("removed: {}", listed(&changes.removed)));
            JunitFolder::new(&self.root).remove_orphans(&project)?;
        }
        let saved = Vec::from_iter(changes.saved);
        if changed_settings.is_none() && !saved.is_empty() {
            announce(&format!("changed: {}", listed(&saved)));
        }
        self.due.extend(saved.iter().cloned());
        let work = work::of_saved(&project, self.options, &self.due)?;
        if !work::is_empty(&work) {
            self.round(&project, work)?;
        } else if !saved.is_empty() {
            output::note(
                "nothing was run: the changed runbook is excluded by the ids, the filters or its \
                 `status`",
            );
        }
        self.due.clear();
        Ok(true)
    }

    fn round(&mut self, project: &Project, work: Work) -> Result<()> {
        let start = Instant::now();
        let runner = match self.runner.take() {
            Some(runner) => runner,
            None => Runner::new(project.clone(), Harness::new(), self.settings.clone())?,
        };
        let invocation = Invocation::with_runner(runner, work, &self.cancel)?;
        for warning in invocation.warnings() {
            output::warning(warning);
        }
        let mut progress = Progress::new(!self.global.json);
        self.is_running.store(true, Ordering::SeqCst);
        let ran = invocation.run_and_keep(|event| progress.show(event));
        self.is_running.store(false, Ordering::SeqCst);
        let (conclusion, runner) = ran?;
        self.runner = runner;
        for recorded in conclusion.written.iter().flatten() {
            self.seen.note_recording(project, &recorded.id);
        }
        if conclusion.results.is_empty() {
            print_nothing_ran(self.global, self.options);
        } else {
            print_end(self.global, &conclusion, start.elapsed());
        }
        // The round has run, so this is no refusal. It may be a save that came before `--record`.
        if let Err(error) = conclude(conclusion) {
            output::error(error);
        }
        Ok(())
    }
}

fn announce(text: &str) {
    output::note(format_args!("\n{BOLD}{text}{BOLD:#}"));
}

fn listed(ids: &[RunbookId]) -> String {
    const MOST_NAMED: usize = 5;
    if ids.len() > MOST_NAMED {
        return count(ids.len(), "runbook");
    }
    ids.iter().map(RunbookId::as_str).collect::<Vec<_>>().join(", ")
}
