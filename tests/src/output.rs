//! What a command printed, and what to ask of it.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

pub struct Output {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    fn run(&mut self) -> Output;
}

impl Run for Command {
    fn run(&mut self) -> Output {
        self.output().unwrap_or_else(|error| panic!("{self:?}: {error}")).into()
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Output {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exited(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn succeeded(&self) -> &Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        assert!(self.all().contains(text), "{text:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn hides(&self, text: &str) -> &Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.all()))
    }
}

/// The state of each test, by its name.
pub type States = BTreeMap<String, String>;

/// As `cargo test` printed them.
pub fn states(output: &Output) -> States {
    let tests =
        output.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let state = |name: &str, verdict: &str| match verdict {
        "ok" => "passed".to_owned(),
        "FAILED" if output.stdout.contains(&format!("---- {name} ----\nblocked: ")) => {
            "blocked".into()
        }
        "FAILED" if output.stdout.contains(&format!("---- {name} ----\nblocked by ")) => {
            "blocked-by-parent".into()
        }
        "FAILED" => "failed".into(),
        ignored => ignored.trim_start_matches("ignored (").split(':').next().unwrap().into(),
    };
    tests.map(|(name, verdict)| (name.trim().to_owned(), state(name.trim(), verdict))).collect()
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came to hold");
        std::thread::sleep(Duration::from_millis(5));
    }
}
