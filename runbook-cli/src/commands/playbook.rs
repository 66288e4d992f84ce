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

pub(crate) fn run(global: &Global, Arguments { command, home }: Arguments) -> crate::exit::Result {
    let folder = |given: &Option<PathBuf>| {
        given.clone().or(global.root.clone()).unwrap_or_else(nearest_package)
    };
    let registry =
        |given| home.as_ref().map_or_else(|| Registry::of_folder(&folder(given)), Registry::at);
    let load = |Package { folder: given }: &Package| {
        Agent::load(folder(given)).map(|agent| home.iter().fold(agent, Agent::home))
    };
    let done = match &command {
        Command::Validate(package) => {
            load(package).map(|agent| show_valid(global, &agent, "valid"))
        }
        Command::Register(package) => load(package)
            .and_then(|agent| agent.register().map(|()| show_valid(global, &agent, "registered"))),
        Command::List(package) => list(global, &registry(&package.folder)),
        Command::Plan { id, package } => load(package)
            .and_then(|agent| agent.playbook(id))
            .map(|own| plan(global, own.playbook())),
        Command::Evidence { run: None } => runs(global, &registry(&None)),
        Command::Evidence { run: Some(run) } => evidence(global, &registry(&None), run),
    };
    match done {
        Err(Error::Invalid(problems)) if global.json => {
            output::json(&json!({ "playbooks": [], "problems": problems }));
            Ok(Exit::Findings)
        }
        Err(Error::Invalid(problems)) => {
            problems.iter().for_each(|problem| output::error(format_args!("{problem}\n")));
            say!("{}", count(problems.len(), "problem"));
            Ok(Exit::Findings)
        }
        done => done.map_err(|error| runbook_format::Error::new(error.to_string())),
    }
}

fn nearest_package() -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    let above = here.ancestors().position(|folder| folder.join("agent.yaml").is_file());
    above.filter(|&levels| levels > 0).map_or(".".into(), |levels| "../".repeat(levels).into())
}

fn show_valid(global: &Global, agent: &Agent, verdict: &str) -> Exit {
    if global.json {
        output::json(
            &json!({ "agent": agent.name(), "playbooks": Vec::from_iter(agent.playbooks()), "problems": [] }),
        );
        return Exit::Success;
    }
    for own in agent.playbooks() {
        say!(
            "{GREEN}✓{GREEN:#} {}: {}, {}, {}",
            own.playbook_id,
            count(own.steps.len(), "step"),
            own.safety_class,
            own.status
        );
    }
    say!(
        "The agent {} is {verdict}, with {}.",
        agent.name().escape_debug(),
        count(agent.playbooks().count(), "playbook")
    );
    Exit::Success
}

fn list(global: &Global, registry: &Registry) -> Result<Exit, Error> {
    let all = registry.list()?;
    let rows = all.iter().map(|own| {
        let origin = if own.generated { "generated" } else { "file" };
        let version = own.version.as_deref().unwrap_or_default();
        [
            &*own.playbook_id,
            version,
            own.safety_class.as_str(),
            own.status.as_str(),
            &own.agent,
            origin,
        ]
        .map(String::from)
        .into()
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

fn plan(global: &Global, playbook: &Playbook) -> Exit {
    if global.json {
        output::json(playbook);
    } else {
        say!("{playbook}");
    }
    Exit::from_success(playbook.status == runbook_playbook::playbook::Status::Active)
}

/// One damaged journal must not hide the others.
fn runs(global: &Global, registry: &Registry) -> Result<Exit, Error> {
    let journals = registry.journals()?;
    let all: Vec<Evidence> = journals
        .iter()
        .filter_map(|path| Evidence::read(path).map_err(output::error).ok())
        .collect();
    let rows = all.iter().map(|own| {
        let by = own
            .approval
            .as_ref()
            .filter(|own| own.approved)
            .map(|own| own.by.escape_debug().to_string());
        vec![
            own.header.run.clone(),
            own.header.playbook_id.clone(),
            own.outcome.to_string(),
            own.writes().count().to_string(),
            by.unwrap_or_default(),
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

fn evidence(global: &Global, registry: &Registry, run: &str) -> Result<Exit, Error> {
    let journals = registry.journals()?;
    let id = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let fitting: Vec<_> = journals.iter().filter(|path| id(path).contains(run)).collect();
    let path = match (&fitting[..], journals.last()) {
        _ if Path::new(run).is_file() => Path::new(run),
        (_, Some(last)) if run == "last" => last,
        ([one], _) => one,
        _ => {
            let ids: Vec<String> = journals.iter().rev().map(id).collect();
            let help = suggest(run, ids.iter().map(String::as_str));
            return Err(Error::Refused(format!(
                "`{run}` fits {}; {help}",
                count(fitting.len(), "run")
            )));
        }
    };
    let evidence = Evidence::read(path)?;
    if global.json {
        output::json(&evidence);
    } else {
        say!("{evidence}");
    }
    Ok(Exit::Success)
}
