//! `kill -9` before each system call that can change a file, during a run and during `register`.
//!
//! strace delivers the signal, to this same program run with arguments.

#[path = "playbook/package.rs"]
mod package;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use package::*;
use runbook_playbook::Evidence;
use runbook_playbook::evidence::Outcome;
use runbook_playbook::prelude::*;
use runbook_tests::{Folder, Run};

/// The `?` is for those that some processors lack.
const CALLS: [&str; 11] = [
    "openat",
    "write",
    "fsync",
    "fdatasync",
    "flock",
    "fchmod",
    "?mkdir",
    "?mkdirat",
    "?rename",
    "?renameat",
    "?renameat2",
];

fn main() -> Result {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [job, root] if job == "register" => Ok(load(Path::new(root))?.register()?),
        [job, root] if job == "run" => run(root.into()),
        _ => {
            println!("a run was killed at {} points", a_killed_run_names_each_write());
            println!(
                "register was killed at {} points",
                a_killed_register_leaves_the_old_registry_or_the_new()
            );
            Ok(())
        }
    }
}

fn load(root: &Path) -> Result<Agent> {
    Ok(Agent::load(root)?.home(root.join("home")))
}

/// Three writes, then a failure, and then the rollback's write. Each makes a file.
#[tokio::main(flavor = "current_thread")]
async fn run(root: PathBuf) -> Result {
    let world = root.join("world");
    let book = load(&root)?
        .playbook(ID)?
        .tool(Tool::read("port_read", "list", async |(): ()| Ok(())))
        .tool(Tool::write("port_write", "make", async move |name: String| {
            Ok(std::fs::write(world.join(name), "x")?)
        }))
        .context("security.host", async |_: &Read| Ok(()))
        .read("look", async |step: &Read| Ok(step.read::<()>("list", ()).await?))
        .read("verify", async |_: &Read| Ok(()))
        .write("close", async |step: &Write| -> Result {
            for name in step.targets() {
                step.write::<()>("make", name).await?;
            }
            Err("it failed".into())
        })
        .write("reopen", async |step: &Write| Ok(step.write::<()>("make", "undone").await?))
        .build()?;
    let error =
        book.plan(["a", "b", "c"]).await?.approve(&yes()).await?.execute().await.unwrap_err();
    error.evidence().map(drop).ok_or(error.to_string().into())
}

/// Kills `job` at each point in turn, in a folder from `prepare`, and hands that to `inspect`.
fn at_each_point(
    job: &str,
    prepare: impl Fn() -> Folder,
    mut inspect: impl FnMut(&Folder),
) -> usize {
    let mut kills = 0;
    for call in CALLS {
        for nth in 1.. {
            let folder = prepare();
            let mut strace = folder.command("strace");
            strace
                .args(["-o", "trace", "-e", &format!("inject={call}:signal=KILL:when={nth}")])
                .env_remove("LD_LIBRARY_PATH");
            let output =
                strace.arg(std::env::current_exe().unwrap()).arg(job).arg(folder.root()).run();
            inspect(&folder);
            if output.code.is_some() {
                output.succeeded();
                break;
            }
            kills += 1;
        }
    }
    kills
}

fn a_killed_run_names_each_write() -> usize {
    let mut seen = BTreeSet::new();
    let prepare = || {
        let folder = package();
        std::fs::create_dir(folder.path("world")).unwrap();
        folder
    };
    let kills = at_each_point("run", prepare, |folder| {
        let made = folder.files("world");
        let Some(journal) = agent(folder).registry().journals().unwrap().pop() else {
            return assert!(made.is_empty());
        };
        let evidence = Evidence::read(journal).unwrap();
        let named: Vec<String> =
            evidence.writes().map(|call| call.arguments.get().replace('"', "")).collect();
        let returned = evidence.writes().filter(|call| call.ending.is_some()).count();
        assert!(named.starts_with(&made) && made.len() >= returned, "{made:?}\n{evidence}");
        assert!(
            named.is_empty()
                || evidence.approval.as_ref().unwrap().approved && evidence.before_state.is_some()
        );
        seen.insert((named.len(), made.len(), returned, evidence.outcome));
    });
    // Each write was caught before it was made, and after it but before its return was noted.
    for count in 1..=4 {
        assert!(seen.contains(&(count, count - 1, count - 1, Outcome::Unfinished)), "{seen:?}");
        assert!(seen.contains(&(count, count, count - 1, Outcome::Unfinished)), "{seen:?}");
    }
    kills
}

fn a_killed_register_leaves_the_old_registry_or_the_new() -> usize {
    let prepare = || {
        let folder = package();
        agent(&folder).register().unwrap();
        folder.edit(FILE, "1.10", "2").edit(
            "agent.yaml",
            ID,
            &format!("{ID}\n    - security.more"),
        );
        folder.write("more.playbook.yaml", PLAYBOOK.replace(ID, "security.more"));
        folder
    };
    let (old, done) = (prepare().read("home/registry.json"), prepare());
    agent(&done).register().unwrap();
    let (new, mut seen) = (done.read("home/registry.json"), BTreeSet::new());
    let kills = at_each_point("register", prepare, |folder| {
        seen.insert(folder.read("home/registry.json"));
        agent(folder).register().unwrap();
        assert_eq!(folder.read("home/registry.json"), new);
    });
    assert_eq!(seen, BTreeSet::from([old, new]));
    kills
}
