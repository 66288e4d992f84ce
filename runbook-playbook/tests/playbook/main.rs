//! Playbooks through their public interface, with real files.

// Some tests need Unix or Linux, and leave their imports and helpers unused elsewhere.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

// Its commands are those of a Unix shell.
#[cfg(unix)]
mod commands;
mod graphs;
mod honesty;
mod package;
mod registry;
mod running;
mod validation;

use std::sync::{Arc, Mutex};

use package::*;
use runbook_playbook::evidence::{Outcome, StepState};
use runbook_playbook::prelude::*;
use runbook_playbook::{Builder, Decision, Evidence};
use runbook_tests::Folder;

/// The ports that are open, and every write that was made.
#[derive(Clone)]
struct Host {
    open: Arc<Mutex<Vec<String>>>,
    writes: Arc<Mutex<Vec<String>>>,
}

impl Host {
    fn new() -> Self {
        Self { open: Arc::new(Mutex::new(vec!["22".into(), "80".into()])), writes: Arc::default() }
    }

    fn writes(&self) -> String {
        self.writes.lock().unwrap().join(", ")
    }

    /// A tool that writes, and fails for the port `bad`.
    fn tool(&self, name: &'static str) -> Tool {
        let host = self.clone();
        Tool::write("port_write", name, async move |port: String| {
            host.writes.lock().unwrap().push(format!("{name} {port}"));
            let mut open = host.open.lock().unwrap();
            open.retain(|own| *own != port);
            open.extend((name == "open").then_some(port.clone()));
            open.sort();
            if port == "bad" { Err("it is stuck".into()) } else { Ok(()) }
        })
    }

    /// All but the code of the step `close`.
    fn equip(&self, builder: Builder) -> Builder {
        let open = self.open.clone();
        let look = async |step: &Read| Ok(step.read::<Vec<String>>("list", ()).await?);
        builder
            .tool(Tool::read("port_read", "list", async move |(): ()| {
                Ok(open.lock().unwrap().clone())
            }))
            .tool(self.tool("shut"))
            .tool(self.tool("open"))
            .context("security.host", async |_: &Read| Ok("web"))
            .read("look", look)
            .read("verify", look)
            .write("reopen", async |step: &Write| {
                let now: Vec<String> = step.read("list", ()).await?;
                for port in
                    step.output::<Vec<String>>("look")?.iter().filter(|port| !now.contains(port))
                {
                    step.write::<()>("open", port).await?;
                }
                Ok(())
            })
    }

    fn book(&self, builder: Builder) -> Book {
        let close = async |step: &Write| {
            assert_eq!(step.context::<String>("security.host")?, "web");
            for port in step.targets() {
                step.write::<()>("shut", port).await?;
            }
            Ok(())
        };
        self.equip(builder).write("close", close).build().unwrap()
    }
}

fn builder(folder: &Folder) -> Builder {
    agent(folder).playbook(ID).unwrap()
}

async fn run(book: &Book, targets: &[&str], approver: &Says) -> Result<Evidence, Error> {
    book.plan(targets.iter().copied()).await?.approve(approver).await?.execute().await
}

/// Of a run that began, however it ended.
#[track_caller]
fn evidence_of(result: Result<Evidence, Error>) -> Evidence {
    let evidence = match &result {
        Ok(evidence) => evidence.clone(),
        Err(error) => error.evidence().unwrap_or_else(|| panic!("{error}")).clone(),
    };
    assert_eq!(result.is_ok(), evidence.outcome == Outcome::Succeeded);
    evidence
}

#[track_caller]
fn refusal<T>(result: Result<T, Error>) -> String {
    result.err().unwrap().to_string()
}

#[track_caller]
fn assert_shows(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in:\n{}", text.to_string());
}
