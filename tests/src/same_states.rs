//! Holds the states of a suite against each other, however it is run and read back.

use std::path::Path;

use serde_json::Value;

use crate::{Crate, Folder, Run, States, command_program, states};

/// The states by test name, from a command's `cells` for each runbook.
fn by_name(folder: &Folder, program: &Path, cells_of: impl Fn(&str) -> Value) -> States {
    let json =
        |arguments: &[&str]| folder.command(program).args(arguments).arg("--json").run().json();
    let mut states = States::new();
    for runbook in json(&["list"])["runbooks"].as_array().unwrap() {
        let (id, path) = (runbook["id"].as_str().unwrap(), runbook["path"].as_str().unwrap());
        let text = folder.read(path);
        for cell in cells_of(id).as_array().unwrap() {
            let step = cell["step"].as_str().unwrap();
            let title =
                text.lines().find_map(|line| line.strip_prefix(&format!("### {step}. "))).unwrap();
            let part = |word: &str, key: &str| {
                cell[key]
                    .as_str()
                    .filter(|&own| own != "*")
                    .map(|own| format!(" {word} {own}"))
                    .unwrap_or_default()
            };
            let name = format!(
                "{id}::{step} {title}{}{}{}",
                part("as", "role"),
                part("in", "case"),
                part("@", "viewport")
            );
            states.insert(name, cell["state"].as_str().unwrap_or("pending").to_owned());
        }
    }
    states
}

/// What `runbook junit` reads from `file`, in which `{id}` stands for each runbook's.
pub fn from_junit(folder: &Folder, program: &Path, file: &str) -> States {
    let read = |id: &str| {
        folder
            .command(program)
            .args(["junit", id, "--json", "--file", &file.replace("{id}", id)])
            .run()
    };
    by_name(folder, program, |id| read(id).json()["cells"].take())
}

/// What `runbook status` reads from each `last_run`.
pub fn from_last_run(folder: &Folder, program: &Path) -> States {
    by_name(folder, program, |id| {
        folder.command(program).args(["status", id, "--json"]).run().json()["runbooks"][0]["cells"]
            .take()
    })
}

/// Runs a suite under `cargo test`, under nextest, and as three partitions of an archive in other
/// folders. Gives the states, which must be the same each time.
pub fn same_everywhere(krate: &Crate, environment: &[(&str, &str)]) -> States {
    let program = command_program();
    let cargo = |arguments: &[&str]| {
        let mut command = krate.cargo(arguments);
        command.envs(environment.iter().copied());
        command
    };
    let printed = states(&cargo(&["test"]).env("RUNBOOKS_JUNIT", ".runbooks/all.xml").run());
    for file in [".runbooks/junit/{id}.xml", ".runbooks/all.xml"] {
        assert_eq!(from_junit(krate, &program, file), printed, "{file}");
    }

    std::fs::remove_dir_all(krate.path(".runbooks")).unwrap();
    let nextest = cargo(&["nextest", "run", "--no-fail-fast"]).run();
    let count =
        |wanted: &[&str]| printed.values().filter(|state| wanted.contains(&state.as_str())).count();
    let skipped = cargo(&["test", "--", "--list", "--ignored"]).run().stdout.lines().count();
    nextest.shows(&format!("{} passed", count(&["passed"]))).shows(&format!("{skipped} skipped"));
    assert_eq!(nextest.code == Some(0), count(&["failed", "blocked"]) == 0);
    assert_eq!(from_junit(krate, &program, ".runbooks/junit/{id}.xml"), printed);

    let store = Folder::empty();
    let archive = store.path("tests.tar.zst").display().to_string();
    cargo(&["nextest", "archive", "--archive-file", &archive]).run().succeeded();
    let shards = [1, 2, 3].map(|number| {
        let shard = Folder::empty();
        shard.copy(krate.root());
        let arguments = [
            "nextest",
            "run",
            "--no-fail-fast",
            "--archive-file",
            &archive,
            "--workspace-remap",
            ".",
        ];
        let output = shard
            .command(env!("CARGO"))
            .args(arguments)
            .args(["--partition", &format!("count:{number}/3")])
            .envs(environment.iter().copied())
            .run();
        output.shows("tests run");
        shard
    });
    let merge = |shards: &[Folder]| {
        let merged = Folder::empty();
        let output = merged
            .copy(krate.root())
            .command(&program)
            .arg("record")
            .args(shards.iter().map(Folder::root))
            .run();
        (merged, output)
    };
    let (merged, _) = merge(&shards);
    assert_eq!(from_last_run(&merged, &program), printed);
    assert_eq!(from_junit(&merged, &program, ".runbooks/junit/{id}.xml"), printed);

    let (short, output) = merge(&shards[..2]);
    output.exited(1).hides("now active");
    let recorded = from_last_run(&short, &program);
    assert!(recorded.iter().all(|(name, state)| state == "pending" || *state == printed[name]));
    assert!(
        recorded.values().filter(|state| *state == "pending").count() >= count(&["passed"]) / 4
    );
    printed
}
