//! A runbook project in a folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Run;

pub const ROLES: &str = r#"{
  "version": 2,
  "contexts": { "owner": { "keys": ["shop/owned"], "cases": { "own": "theirs", "foreign": "not theirs" } } },
  "roles": { "admin": {}, "viewer": {} }
}"#;

/// The bearer token with which `role` signs in.
pub fn token(role: &str) -> String {
    format!("{role}-k3y-9f2c")
}

/// A config with role tracking, in which admin and viewer sign in. `harness` adds to its own key.
pub fn config(harness: Value) -> String {
    let mut config = json!({
        "version": 1,
        "stack": "fullstack",
        "roles": { "enabled": true },
        "harness": { "signIn": { "admin": { "bearerEnv": "ADMIN_TOKEN" }, "viewer": { "bearerEnv": "VIEWER_TOKEN" } } },
    });
    for (key, value) in harness.as_object().into_iter().flatten() {
        config["harness"][key] = value.clone();
    }
    format!("{config:#}\n")
}

/// A draft api runbook. `keys` are further lines of its frontmatter.
pub fn runbook(id: &str, keys: &str, body: &str) -> String {
    let capability = id.split('.').next().unwrap();
    format!(
        "---\nid: {id}\ntitle: A flow\ncapability: {capability}\nsurface: api\n{keys}\nstatus: draft\n---\n\n{body}\n"
    )
}

/// A step named `Step`. `head` is its id, and then any fields.
pub fn step(head: &str, request: &str, expected: &str) -> String {
    let (id, fields) = head.split_once(' ').unwrap_or((head, ""));
    format!(
        "### {id}. Step\n\n{fields}\nRequest:\n\n```http\n{request}\n```\n\nExpected: {expected}\n\n"
    )
}

pub struct Folder {
    root: PathBuf,
    _temporary: Option<TempDir>,
}

impl Folder {
    pub fn empty() -> Self {
        let temporary = tempfile::tempdir().unwrap();
        Self { root: temporary.path().to_owned(), _temporary: Some(temporary) }
    }

    /// With [`config`] and [`ROLES`].
    pub fn project() -> Self {
        let folder = Self::empty();
        folder.write_settings();
        folder
    }

    /// An empty folder at a place that stays.
    pub fn at(root: PathBuf) -> Self {
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(&root).unwrap();
        Self { root, _temporary: None }
    }

    /// Writes [`config`] and [`ROLES`].
    pub fn write_settings(&self) {
        self.configure(json!({})).write("docs/runbooks/roles.json", ROLES);
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces text that must stand in the file exactly once.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert_eq!(text.matches(old).count(), 1, "{old:?} in {path}");
        self.write(path, text.replace(old, new))
    }

    pub fn configure(&self, harness: Value) -> &Self {
        self.write("docs/runbooks/runbooks.config.json", config(harness))
    }

    pub fn runbook(&self, id: &str, keys: &str, body: &str) -> &Self {
        self.write(&format!("docs/runbooks/{}.md", id.replace('.', "/")), runbook(id, keys, body))
    }

    /// Copies all of `from` but what runs and builds left there.
    pub fn copy(&self, from: &Path) -> &Self {
        for path in files_under(from)
            .iter()
            .filter(|path| !path.starts_with(".runbooks") && !path.starts_with("target"))
        {
            self.write(path, fs::read(from.join(path)).unwrap());
        }
        self
    }

    /// The path of each file under `folder`, from there, in order.
    pub fn files(&self, folder: &str) -> Vec<String> {
        files_under(&self.path(folder))
    }

    /// A command that runs here, with the tokens set and nothing of the outer run.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in std::env::vars() {
            if ["RUNBOOKS_", "NEXTEST", "RUST_TEST_", "CARGO_TERM_"]
                .iter()
                .any(|start| name.starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .env("ADMIN_TOKEN", token("admin"))
            .env("VIEWER_TOKEN", token("viewer"));
        command
    }

    /// Makes this a git repository with everything committed.
    pub fn commit(&self) {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.test",
            "-c",
            "commit.gpgsign=false",
        ];
        for arguments in
            [&["init", "-q", "-b", "main"][..], &["add", "-A"], &["commit", "-qm", "Start"]]
        {
            self.command("git").args(identity).args(arguments).run().succeeded();
        }
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.command("git").args(arguments).run().succeeded().stdout.trim().to_owned()
    }
}

fn files_under(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            files.extend(
                files_under(&entry.path()).into_iter().map(|path| format!("{name}/{path}")),
            );
        } else {
            files.push(name);
        }
    }
    files.sort();
    files
}
