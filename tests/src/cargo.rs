//! A throwaway crate that depends on the harness, built by the real cargo.

use std::env::consts::EXE_SUFFIX;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Folder, Run};

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// All such crates share one target folder, so that the harness is built once.
fn shared_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().join("throwaway")
}

/// Cargo in the workspace. Build scripts watch the variables that a test is given, and would rerun.
pub fn workspace_cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.args(arguments).current_dir(workspace());
    command
}

/// Builds the `runbook` command as `cargo test --workspace` does, and gives its program.
pub fn command_program() -> PathBuf {
    let arguments = ["build", "--workspace", "--bins", "--test", "cli"];
    workspace_cargo(&arguments).run().succeeded();
    shared_folder().with_file_name("debug").join(format!("runbook{EXE_SUFFIX}"))
}

/// What the phrases of the billing and Kinto examples need.
const EXAMPLE_FEATURES: &str = r#"runbook-harness.features = ["jsonpath", "regex"]"#;

pub struct Crate {
    name: String,
    folder: Folder,
}

impl Crate {
    /// With the usual settings, and `tests/runbooks.rs` as a target with `harness = false`.
    pub fn new(name: &str) -> Self {
        let krate = Self::bare(name);
        krate.write_settings();
        krate.add_to_manifest("[[test]]\nname = \"runbooks\"\nharness = false");
        krate
    }

    /// With a manifest, and nothing else.
    pub fn bare(name: &str) -> Self {
        let folder = Folder::at(shared_folder().join("crates").join(name));
        let harness = workspace().join("runbook-harness");
        let manifest = format!(
            r#"[package]
name = "{name}"
edition = "2024"

[workspace]

[profile.dev]
debug = false

[dependencies]
runbook-harness.path = {harness:?}
axum = {{ version = "0.8", default-features = false, features = ["http1", "json", "query", "tokio"] }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
tokio = "1"
"#
        );
        folder
            .write("Cargo.toml", manifest)
            .write("Cargo.lock", std::fs::read(workspace().join("Cargo.lock")).unwrap());
        Self { name: name.to_owned(), folder }
    }

    /// A copy of `examples/billing`.
    pub fn billing(name: &str) -> Self {
        let krate = Self::bare(name);
        let manifest = krate.read("Cargo.toml");
        krate.copy(&workspace().join("examples/billing")).write("Cargo.toml", manifest);
        krate.add_to_manifest(EXAMPLE_FEATURES);
        std::fs::remove_file(krate.path("src/main.rs")).unwrap();
        // These need a browser.
        std::fs::remove_file(krate.path("tests/desk.rs")).unwrap();
        std::fs::remove_dir_all(krate.path("docs/runbooks/desk")).unwrap();
        krate.add_to_manifest(
            r#"rusqlite = { version = "0.44", default-features = false, features = ["bundled"] }"#,
        );
        krate.add_to_manifest("[lib]\nname = \"billing\"\ntest = false\ndoctest = false");
        krate.add_to_manifest("[[test]]\nname = \"runbooks\"\nharness = false");
        krate
    }

    /// A copy of `examples/kinto`.
    pub fn kinto(name: &str) -> Self {
        let krate = Self::bare(name);
        let manifest = krate.read("Cargo.toml");
        krate.copy(&workspace().join("examples/kinto")).write("Cargo.toml", manifest);
        krate.add_to_manifest(EXAMPLE_FEATURES);
        krate.add_to_manifest("[[test]]\nname = \"runbooks\"\nharness = false");
        krate
    }

    /// A copy of `examples/tracker`.
    pub fn tracker(name: &str) -> Self {
        let krate = Self::bare(name);
        let manifest = krate.read("Cargo.toml");
        krate.copy(&workspace().join("examples/tracker")).write("Cargo.toml", manifest);
        std::fs::remove_file(krate.path("src/main.rs")).unwrap();
        krate.add_to_manifest(
            r#"runbook-harness.features = ["tracing"]
jsonwebtoken = { version = "9", default-features = false }
reqwest = { version = "0.13", default-features = false, features = ["json"] }
sqlx = { version = "0.8", default-features = false, features = ["postgres", "runtime-tokio"] }
tracing = { version = "0.1", default-features = false }"#,
        );
        krate.add_to_manifest("[lib]\nname = \"tracker\"\ntest = false\ndoctest = false");
        krate.add_to_manifest("[[test]]\nname = \"runbooks\"\nharness = false");
        krate
    }

    /// The app of `tests/lifecycle`, with eight runbooks of two steps.
    pub fn lifecycle(name: &str) -> Self {
        let krate = Self::bare(name);
        krate.copy(&workspace().join("tests/lifecycle"));
        krate.add_to_manifest(
            "runbook-harness.features = [\"tracing\"]\ntracing = { version = \"0.1\", default-features = false }\n\
             [[test]]\nname = \"runbooks\"\nharness = false",
        );
        krate
            .write("docs/runbooks/runbooks.config.json", r#"{ "version": 1, "stack": "backend" }"#);
        for number in 1..=8 {
            let steps = crate::step("S01", "GET /orders/all", "200.")
                + &crate::step("S02", &format!("GET /orders/{number}"), "200.");
            krate.runbook(&format!("shop.flow-{number}"), "", &steps);
        }
        krate
    }

    /// A copy of `tests/first-pipeline`, with the target `cases`.
    pub fn first_pipeline(name: &str) -> Self {
        let krate = Self::bare(name);
        krate.copy(&workspace().join("tests/first-pipeline"));
        krate.add_to_manifest(&format!(
            "runbook-harness.features = [\"pipeline\"]\nrunbook-pipeline.path = {:?}\n\
             [lib]\nname = \"summary\"\n[[test]]\nname = \"cases\"\nharness = false",
            workspace().join("runbook-pipeline")
        ));
        krate
    }

    pub fn add_to_manifest(&self, lines: &str) -> &Self {
        self.write("Cargo.toml", format!("{}\n{lines}\n", self.read("Cargo.toml")));
        self
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO"));
        command
            .args(arguments)
            .env("CARGO_TARGET_DIR", shared_folder())
            .env("CARGO_NET_OFFLINE", "true");
        command
    }

    /// Builds the target `runbooks`, and gives its program.
    pub fn build(&self) -> PathBuf {
        let output = self
            .cargo(&[
                "test",
                "--test",
                "runbooks",
                "--no-run",
                "--message-format=json-render-diagnostics",
            ])
            .run();
        let messages = output
            .succeeded()
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut tests = messages.filter(|message| message["target"]["name"] == "runbooks");
        tests.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
    }

    /// A command that runs `program` with `root` as its project, as nextest does from an archive.
    pub fn run_in(&self, program: &Path, root: &Folder) -> Command {
        let mut command = root.command(program);
        command.env("CARGO_PKG_NAME", &self.name).env("CARGO_MANIFEST_DIR", root.root());
        command
    }
}

impl Deref for Crate {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}
