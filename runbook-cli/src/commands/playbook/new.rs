//! `playbook new`: writes a playbook that runs as it is, and adds it to its agent.

use std::path::Path;

use runbook_core::files::{self, Transaction};
use runbook_playbook::{Agent, Error};
use serde_json::json;

use crate::exit::Exit;
use crate::global::Global;
use crate::output;

const SKELETON: &str = include_str!("skeleton.yaml");
const KEY: &str = "owned_playbook_ids:";

pub(super) fn run(global: &Global, folder: &Path, id: &str) -> Result<Exit, Error> {
    let is_name = |part: &str| {
        !part.is_empty()
            && part
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
    };
    let Some((domain, name)) =
        id.split_once('.').filter(|(domain, name)| is_name(domain) && is_name(name))
    else {
        return Err(Error::Refused(
            "an id is `domain.name` in lowercase, such as `operations.lock_file`".into(),
        ));
    };
    let (agent, file) = (folder.join("agent.yaml"), folder.join(format!("playbooks/{id}.yaml")));
    let old = if agent.exists() { Some(files::read(&agent)?) } else { None };
    let is_owned = old.is_some() && Agent::load(&agent)?.playbooks().any(|it| it.playbook_id == id);
    if is_owned || file.exists() {
        return Err(Error::Refused(format!(
            "the playbook `{id}` exists already; choose another id"
        )));
    }
    let new = match &old {
        None => {
            format!("domains: [{domain}]\nplaybooks:\n  can_trigger: true\n  {KEY}\n    - {id}\n")
        }
        Some(old) => with_id(old, id).ok_or_else(|| {
            Error::Refused(format!(
                "{} needs a list `playbooks.{KEY}`; write `{KEY} []`",
                agent.display()
            ))
        })?,
    };
    let playbook = SKELETON
        .replace("$ID", id)
        .replace("$DOMAIN", domain)
        .replace("$NAME", &name.replace('_', "-"));
    let mut transaction = Transaction::default();
    transaction.write(&file, playbook);
    transaction.write(&agent, new);
    transaction.commit()?;

    if let Err(error) = Agent::load(&agent) {
        std::fs::remove_file(&file)?;
        match old {
            Some(old) => std::fs::write(&agent, old)?,
            None => std::fs::remove_file(&agent)?,
        }
        return Err(Error::Refused(format!(
            "nothing was written, since it would not be valid:\n{error}"
        )));
    }
    if global.json {
        output::json(&json!({ "id": id, "path": file }));
    } else {
        say!("Wrote {}. Edit it, and then: runbook playbook run {id} TARGET", file.display());
    }
    Ok(Exit::Success)
}

/// Puts the id first in the list, and leaves the rest of the file as it is.
fn with_id(agent: &str, id: &str) -> Option<String> {
    let lower = agent.to_ascii_lowercase();
    let is_comment =
        |at: usize| agent[..at].rsplit('\n').next().is_some_and(|line| line.contains('#'));
    let end = lower.match_indices(KEY).map(|(at, _)| at).find(|&at| !is_comment(at))? + KEY.len();
    let (head, rest) = agent.split_at(end);
    if let Some(items) = rest.trim_start().strip_prefix('[') {
        let comma = if items.trim_start().starts_with(']') { "" } else { ", " };
        return Some(format!("{head} [{id}{comma}{items}"));
    }
    let (line, below) = rest.split_at(rest.find('\n')? + 1);
    let item =
        below.lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'))?;
    let indent = item.split_once("- ").filter(|(indent, _)| indent.trim().is_empty())?.0;
    let line_end = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
    Some(format!("{head}{line}{indent}- {id}{line_end}{below}"))
}
