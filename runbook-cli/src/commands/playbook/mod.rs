//! `playbook`: writes, validates, registers, draws and runs playbooks, and shows their runs.

mod execute;
mod new;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runbook_core::spelling::suggest;
use runbook_playbook::{Agent, Error, Evidence, Playbook, Registry};
use serde_json::json;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, GREEN, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The folder of the registry and the evidence [default: RUNBOOKS_PLAYBOOK_HOME, or .playbooks beside agent.yaml]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a playbook to start from, and an agent.yaml if there is none
    New {
        /// Such as operations.lock_file
        id: String,
        #[command(flatten)]
        package: Package,
    },
    /// Show what a playbook would do, ask at the terminal, and do it. --root is the agent's folder
    Run {
        /// The playbook's id
        id: String,
        /// What is to be changed
        #[arg(value_name = "TARGET")]
        targets: Vec<String>,
    },
    /// Undo the writes of a run that failed or was killed, after asking at the terminal
    Rollback {
        /// A run's id, a part of it, a journal's path, or `last`
        run: String,
    },
    /// Report the problems of an agent.yaml and its playbooks
    Validate(Package),
    /// Validate, and put all of an agent's playbooks into the registry, or none
    Register(Package),
    /// List the registered playbooks
    List(Package),
    /// Draw a playbook's steps, and what needs approval. Nothing runs
    Plan {
        /// The playbook's id
        id: String,
        #[command(flatten)]
        package: Package,
    },
    /// List the runs, or show what one did
    Evidence {
        /// A run's id, a part of it, a journal's path, or `last`
        run: Option<String>,
    },
}

#[derive(clap::Args)]
struct Package {
    /// The agent's folder [default: --root, or the nearest folder with an agent.yaml]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> crate::exit::Result {
    match dispatch(global, &arguments) {
        Err(Error::Invalid(problems)) if global.json => {
            output::json(&json!({ "playbooks": [], "problems": problems }));
            Ok(Exit::Findings)
        }
        Err(Error::Invalid(problems)) => {
            for problem in &problems {
                output::error(format_args!("{problem}\n"));
            }
            say!("{}", count(problems.len(), "problem"));
            Ok(Exit::Findings)
        }
        done => done.map_err(|error| runbook_format::Error::new(error.to_string())),
    }
}

fn dispatch(global: &Global, Arguments { command, home }: &Arguments) -> Result<Exit, Error> {
    let folder = |given: &Option<PathBuf>| {
        given.clone().or(global.root.clone()).unwrap_or_else(nearest_package)
    };
    let registry = |given| match home {
        Some(home) => Registry::at(home),
        None => Registry::of_folder(&folder(given)),
    };
    let load = |package: &Package| -> Result<Agent, Error> {
        let agent = Agent::load(folder(&package.folder))?;
        match home {
            Some(home) => Ok(agent.home(home)),
            None => Ok(agent),
        }
    };
    match command {
        Command::New { id, package } => new::run(global, &folder(&package.folder), id),
        Command::Run { id, targets } => {
            execute::run(global, &load(&Package { folder: None })?, id, targets)
        }
        Command::Rollback { run } => {
            let agent = load(&Package { folder: None })?;
            execute::roll_back(global, &agent, &find_run(&agent.registry(), run)?)
        }
        Command::Validate(package) => Ok(show_agent(global, &load(package)?, "valid")),
        Command::Register(package) => {
            let agent = load(package)?;
            agent.register()?;
            Ok(show_agent(global, &agent, "registered"))
        }
        Command::List(package) => list_playbooks(global, &registry(&package.folder)),
        Command::Plan { id, package } => {
            Ok(show_plan(global, load(package)?.playbook(id)?.playbook()))
        }
        Command::Evidence { run: None } => list_runs(global, &registry(&None)),
        Command::Evidence { run: Some(run) } => {
            Ok(show_evidence(global, &find_run(&registry(&None), run)?))
        }
    }
}

/// The nearest folder with an `agent.yaml`, as a relative path.
fn nearest_package() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    match here.ancestors().position(|folder| folder.join("agent.yaml").is_file()) {
        None | Some(0) => ".".into(),
        Some(levels) => "../".repeat(levels).into(),
    }
}

fn show_agent(global: &Global, agent: &Agent, verdict: &str) -> Exit {
    if global.json {
        output::json(
            &json!({ "agent": agent.name(), "playbooks": Vec::from_iter(agent.playbooks()), "problems": [] }),
        );
        return Exit::Success;
    }
    for playbook in agent.playbooks() {
        say!(
            "{GREEN}✓{GREEN:#} {}: {}, {}, {}",
            playbook.playbook_id,
            count(playbook.steps.len(), "step"),
            playbook.safety_class,
            playbook.status
        );
    }
    say!(
        "The agent {} is {verdict}, with {}.",
        agent.name().escape_debug(),
        count(agent.playbooks().count(), "playbook")
    );
    Exit::Success
}

fn list_playbooks(global: &Global, registry: &Registry) -> Result<Exit, Error> {
    let all = registry.list()?;
    let rows = all.iter().map(|playbook| {
        let origin = if playbook.generated { "generated" } else { "file" };
        let version = playbook.version.as_deref().unwrap_or_default();
        vec![
            playbook.playbook_id.clone(),
            version.into(),
            playbook.safety_class.as_str().into(),
            playbook.status.as_str().into(),
            playbook.agent.clone(),
            origin.into(),
        ]
    });
    if global.json {
        output::json(&json!({ "playbooks": all }));
    } else if all.is_empty() {
        say!("No playbook is registered; `runbook playbook register` does that.");
    } else {
        output::table(
            &["playbook", "version", "safety class", "status", "agent", "origin"],
            &rows.collect::<Vec<_>>(),
        );
    }
    Ok(Exit::Success)
}

fn show_plan(global: &Global, playbook: &Playbook) -> Exit {
    if global.json {
        output::json(playbook);
    } else {
        say!("{playbook}");
    }
    Exit::from_success(playbook.status == runbook_playbook::playbook::Status::Active)
}

/// One damaged journal must not hide the others.
fn list_runs(global: &Global, registry: &Registry) -> Result<Exit, Error> {
    let journals = registry.journals()?;
    let mut all = Vec::new();
    for path in &journals {
        match Evidence::read(path) {
            Ok(evidence) => all.push(evidence),
            Err(error) => output::error(error),
        }
    }
    let rows = all.iter().map(|evidence| {
        let approved_by = match &evidence.approval {
            Some(approval) if approval.approved => approval.by.escape_debug().to_string(),
            _ => String::new(),
        };
        vec![
            evidence.header.run.clone(),
            evidence.header.playbook_id.clone(),
            evidence.outcome.to_string(),
            evidence.writes().count().to_string(),
            approved_by,
        ]
    });
    if global.json {
        output::json(&BTreeMap::from([("runs", &all)]));
    } else if journals.is_empty() {
        say!("No playbook has run.");
    } else {
        output::table(
            &["run", "playbook", "outcome", "writes", "approved by"],
            &rows.collect::<Vec<_>>(),
        );
    }
    Ok(Exit::from_success(all.len() == journals.len()))
}

fn find_run(registry: &Registry, run: &str) -> Result<Evidence, Error> {
    let journals = registry.journals()?;
    let id = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let fitting: Vec<_> = journals.iter().filter(|path| id(path).contains(run)).collect();
    let path = if Path::new(run).is_file() {
        Path::new(run)
    } else if run == "last"
        && let Some(last) = journals.last()
    {
        last
    } else if let [only] = fitting[..] {
        only
    } else {
        let ids: Vec<String> = journals.iter().rev().map(id).collect();
        let help = suggest(run, ids.iter().map(String::as_str));
        return Err(Error::Refused(format!(
            "`{run}` fits {}; {help}",
            count(fitting.len(), "run")
        )));
    };
    Evidence::read(path)
}

fn show_evidence(global: &Global, evidence: &Evidence) -> Exit {
    if global.json {
        output::json(evidence);
    } else {
        say!("{evidence}");
    }
    Exit::Success
}
