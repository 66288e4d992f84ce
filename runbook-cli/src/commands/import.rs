//! `import`: writes draft runbooks from an OpenAPI document, a HAR file or curl commands.

use std::io::Read;
use std::path::Path;

use runbook_core::diagnostic::printable;
use runbook_core::files::read_at_most;
use runbook_format::edit::Change;
use runbook_format::script::{Code, Script};
use runbook_format::write::Draft;
use runbook_format::{Error, Project, Role, RunbookId};
use runbook_openapi::{Document, Loader, MAX_BYTES};
use runbook_runner::{Settings, base_path};
use serde_json::json;

use crate::changes;
use crate::draft::add_draft;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::import::recorded::{self, Format};
use crate::import::{Imported, Target, openapi};
use crate::output::{self, count};

/// How many of the requests that were left out are named at a terminal.
const SHOWN_LEFT_OUT: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// An OpenAPI document, a HAR file or a file of curl commands. Also a curl command in quotes, or - for standard input
    #[arg(value_name = "FILE")]
    source: String,
    /// The account that builds the data, or that sent the requests [default: an admin, else the first]
    #[arg(long = "as", value_name = "ACCOUNT")]
    account: Option<Role>,
    /// The id of the runbook, for a HAR file or curl commands [default: from its requests]
    #[arg(long)]
    id: Option<RunbookId>,
    /// Write the drafts. Without this, they are only shown
    #[arg(long)]
    write: bool,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    project.check_settings()?;
    let mut imported = read(&project, &arguments)?;
    let _lock = if arguments.write { Some(project.lock()?) } else { None };
    let (mut change, mut kept) = (Change::default(), Vec::new());
    for draft in std::mem::take(&mut imported.drafts) {
        let path = project.file_for(&draft.id).path;
        if project.root.join(&path).symlink_metadata().is_ok() {
            kept.push(path);
        } else {
            add_runnable(&project, draft, &mut change)?;
        }
    }
    if arguments.write {
        change.write(&project)?;
    }
    if global.json {
        let left_out: Vec<_> = imported
            .left_out
            .iter()
            .map(|(request, why)| json!({ "request": request, "reason": why }))
            .collect();
        let files = changes::files_as_json(&change);
        output::json(
            &json!({ "written": arguments.write, "files": files, "existing": kept, "leftOut": left_out, "notes": imported.notes }),
        );
    } else {
        print(&change, &kept, &imported, arguments.write);
    }
    Ok(Exit::Success)
}

fn read(project: &Project, arguments: &Arguments) -> Result<Imported> {
    let source = arguments.source.as_str();
    let path = Path::new(source);
    let (name, text) = if source == "-" {
        let mut text = String::new();
        std::io::stdin().take(MAX_BYTES + 1).read_to_string(&mut text)?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::new(format!(
                "standard input: larger than the limit of {} MiB",
                MAX_BYTES >> 20
            )));
        }
        ("standard input", text)
    } else if matches!(Format::of(source), Some(Format::Curl)) && !path.exists() {
        ("the command", source.to_owned())
    } else if source.starts_with("http://") || source.starts_with("https://") {
        return Err(Error::new(
            "import does not fetch URLs; save the document first, as with `curl -o openapi.json \
             URL`",
        ));
    } else {
        (source, read_at_most(path, MAX_BYTES)?)
    };
    let text = text.trim_start_matches('\u{feff}');
    let target = Target::new(
        project,
        base_path(project, &Settings::from_env()?),
        arguments.account.clone(),
    )?;
    let is_har = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("har"));
    if let Some(format) = Format::of(text).or(is_har.then_some(Format::Har)) {
        let imported = recorded::import(text, name, format, arguments.id.clone(), &target)
            .map_err(Error::new)?;
        if let Some(path) = imported
            .drafts
            .iter()
            .map(|it| project.file_for(&it.id).path)
            .find(|it| project.root.join(it).exists())
        {
            return Err(Error::new(format!("{path} exists already; choose another id with --id")));
        }
        return Ok(imported);
    }
    if !["openapi", "swagger"].iter().any(|key| text.contains(key)) {
        return Err(Error::new(format!(
            "{name}: this is not an OpenAPI document, a HAR file or a curl command"
        )));
    }
    if arguments.id.is_some() {
        return Err(Error::new(
            "--id names one runbook, and an OpenAPI document gives one for each flow; leave it out",
        ));
    }
    let document = match url::Url::parse("stdin:/").ok().filter(|_| source == "-") {
        Some(url) => Loader::new(url, name, text.to_owned()).and_then(Loader::finish),
        None => Document::read(path, name),
    };
    let imported =
        openapi::import(&document.map_err(|error| Error::new(error.to_string()))?, target);
    match imported.left_out.first().filter(|_| imported.drafts.is_empty()) {
        Some((request, why)) => Err(Error::new(printable(&format!(
            "{name}: no operation can be a step; {request} is left out, as {why}"
        )))),
        None => Ok(imported),
    }
}

/// Refuses a draft of which some text could not be checked.
fn add_runnable(project: &Project, draft: Draft, change: &mut Change) -> Result<()> {
    let refuse = |problems| {
        Error::new(format!("nothing was written, as this draft would not run:\n{problems}"))
    };
    let runbook = add_draft(project, draft, change).map_err(refuse)?;
    let script = Script::new(&runbook, &Code::default());
    // How the data of a case is built is for the user to say.
    match script.faults(|_| false).first().filter(|_| runbook.front.cases.is_empty()) {
        Some(fault) => {
            Err(refuse(Error::in_file(&runbook.source, std::slice::from_ref(&fault.diagnostic))))
        }
        None => Ok(()),
    }
}

fn print(change: &Change, kept: &[String], imported: &Imported, was_written: bool) {
    for file in &change.files {
        if was_written {
            say!("wrote {}", file.path);
        } else {
            changes::print_diff(file);
        }
    }
    for path in kept {
        say!("kept {path}, which exists already");
    }
    for (request, why) in imported.left_out.iter().take(SHOWN_LEFT_OUT) {
        say!(
            "{}",
            printable(&format!("left out {}: {why}", runbook_core::text::on_one_line(request)))
        );
    }
    if imported.left_out.len() > SHOWN_LEFT_OUT {
        say!("left out {} more; --json lists all", imported.left_out.len() - SHOWN_LEFT_OUT);
    }
    for note in &imported.notes {
        output::warning(note);
    }
    match (change.files.len(), was_written) {
        (0, _) => say!("nothing to write"),
        (drafts, false) => say!("{} to write; add --write", count(drafts, "draft")),
        (_, true) => say!(
            "next: read the drafts, since they write and delete data; then `runbook run` and \
             `runbook accept`"
        ),
    }
}
