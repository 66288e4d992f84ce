//! The frontmatter key `last_run`, read and written.

use std::collections::HashMap;
use std::fmt::Write;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::{json, spelling};

use crate::syntax::Findings;
use crate::yaml::{Entry, Node, scalar};
use crate::{Cell, PassKey, RunResult, State, StepId};

const KEYS: [&str; 9] =
    ["date", "oldest", "commit", "result", "report", "mixed", "outdated", "runs", "cells"];

/// The state of each cell, and the run that proved it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LastRun {
    pub date: Option<String>,
    pub oldest: Option<String>,
    pub commit: Option<String>,
    pub result: Option<RunResult>,
    pub report: Option<String>,
    pub outdated: bool,
    /// Oldest first. Empty in the old one-line shape.
    pub runs: Vec<Run>,
    /// Those of one step stand together.
    pub cells: Vec<Proof>,
    /// What the file holds that this does not.
    pub(crate) unread: Vec<Diagnostic>,
}

/// A run that still owns a cell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Run {
    pub date: Option<String>,
    pub commit: Option<String>,
    /// From the runbooks folder.
    pub report: Option<String>,
}

/// One cell of [`LastRun`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proof {
    pub cell: Cell,
    pub state: State,
    /// The place in [`LastRun::runs`].
    pub run: usize,
    /// The runbook has changed since.
    pub outdated: bool,
}

impl LastRun {
    pub(crate) fn read(node: &Node, found: &mut Findings) -> Self {
        let mut reader = Reader { found, unread: Vec::new() };
        let mut last_run = reader.last_run(node);
        last_run.unread = reader.unread;
        last_run
    }

    pub fn by_cell(&self) -> HashMap<&Cell, &Proof> {
        self.cells.iter().map(|proof| (&proof.cell, proof)).collect()
    }

    /// The key and its value, with `\n` between the lines and none at the end.
    pub(crate) fn render(&self) -> String {
        let mut fields = Vec::new();
        fields.extend(field("date", &self.date));
        fields.extend(field("oldest", &self.oldest));
        fields.extend(field("commit", &self.commit));
        fields.extend(self.result.map(|result| format!("result: {result}")));
        fields.extend(field("report", &self.report));
        fields.extend((self.runs.len() > 1).then(|| "mixed: true".into()));
        fields.extend(self.outdated.then(|| "outdated: true".into()));
        if self.runs.is_empty() && self.oldest.is_none() {
            return format!("last_run: {{ {} }}", fields.join(", "));
        }
        let mut text = format!("last_run:\n  {}", fields.join("\n  "));
        text.push_str(if self.runs.is_empty() { "" } else { "\n  runs:" });
        for (index, run) in self.runs.iter().enumerate() {
            let fields = [
                field("date", &run.date),
                field("commit", &run.commit),
                field("report", &run.report),
            ];
            let fields: Vec<String> = fields.into_iter().flatten().collect();
            let _ = write!(text, "\n    r{}: {{ {} }}", index + 1, fields.join(", "));
        }
        text.push_str(if self.cells.is_empty() { "" } else { "\n  cells:" });
        for step in self.cells.chunk_by(|a, b| a.cell.step == b.cell.step) {
            let value = match step {
                [only] if only.cell.pass == PassKey::default() => only.value(),
                _ => {
                    let entry = |proof: &Proof| {
                        format!("{}: {}", scalar(&proof.cell.pass.to_string()), proof.value())
                    };
                    format!("{{ {} }}", step.iter().map(entry).collect::<Vec<_>>().join(", "))
                }
            };
            let _ = write!(text, "\n    {}: {value}", step[0].cell.step);
        }
        text
    }
}

/// A commit is always quoted, so that one of digits alone stays text.
fn field(key: &str, value: &Option<String>) -> Option<String> {
    let value = value.as_deref()?;
    Some(format!("{key}: {}", if key == "commit" { json::quote(value) } else { scalar(value) }))
}

impl Proof {
    fn value(&self) -> String {
        format!("{} r{}{}", self.state, self.run + 1, if self.outdated { " outdated" } else { "" })
    }
}

struct Reader<'f> {
    found: &'f mut Findings,
    unread: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn problem(&mut self, span: Span, message: &str, help: &str) {
        let message = format!("last_run: {message}");
        self.found.problem(span, &message, help);
        self.unread.push(Diagnostic::new(span, message).help(help));
    }

    fn entries<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Entry] {
        let Some(node) = node else { return &[] };
        node.entries().unwrap_or_else(|| {
            self.problem(
                node.span,
                &format!("{what} must be a map"),
                "remove it, and record a new run",
            );
            &[]
        })
    }

    /// A key that we do not know does no harm until the value is written again.
    fn known_keys(&mut self, node: &Node, what: &str, known: &[&str]) {
        for Entry { key, key_span, .. } in self.entries(Some(node), what) {
            if !known.iter().any(|known| known.eq_ignore_ascii_case(key)) {
                let message = format!("last_run: the key `{key}` is not known");
                let help = spelling::suggest(key, known.iter().copied());
                self.found.warn(*key_span, &message, &help);
                self.unread.push(Diagnostic::new(*key_span, message).help(help));
            }
        }
    }

    fn text(&mut self, map: &Node, key: &str) -> Option<String> {
        let node = map.get(key)?;
        if node.text().is_none() {
            self.problem(node.span, &format!("{key} must be text"), "put it in double quotes");
        }
        node.text().map(String::from)
    }

    fn last_run(&mut self, node: &Node) -> LastRun {
        self.known_keys(node, "the value", &KEYS);
        let result = self.text(node, "result").zip(node.get("result")).and_then(|(word, at)| {
            let unknown =
                |help: String| self.problem(at.span, &format!("\"{word}\" is no result"), &help);
            word.parse().map_err(unknown).ok()
        });
        let runs = self.entries(node.get("runs"), "runs");
        let mut cells = Vec::new();
        for step in self.entries(node.get("cells"), "cells") {
            let cell = |pass| Cell { step: StepId::new(&step.key), pass };
            match step.node.entries() {
                None => cells.extend(self.proof(cell(PassKey::default()), &step.node, runs)),
                Some(passes) => cells.extend(passes.iter().filter_map(|pass| {
                    self.proof(cell(PassKey::parse(&pass.key)), &pass.node, runs)
                })),
            }
        }
        LastRun {
            date: self.text(node, "date"),
            oldest: self.text(node, "oldest"),
            commit: self.text(node, "commit"),
            result,
            report: self.text(node, "report"),
            outdated: node
                .get_text("outdated")
                .is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
                || cells.iter().any(|proof| proof.outdated),
            runs: runs.iter().map(|run| self.run(&run.node)).collect(),
            cells,
            unread: Vec::new(),
        }
    }

    fn run(&mut self, node: &Node) -> Run {
        self.known_keys(node, "a run", &["date", "commit", "report"]);
        Run {
            date: self.text(node, "date"),
            commit: self.text(node, "commit"),
            report: self.text(node, "report"),
        }
    }

    fn proof(&mut self, cell: Cell, node: &Node, runs: &[Entry]) -> Option<Proof> {
        let value = node.text().unwrap_or_default();
        let mut refuse = |why: &str, help: &str| {
            self.problem(node.span, &format!("{cell} is \"{value}\", {why}"), help);
            None
        };
        let (state, key, outdated) = match value.split_whitespace().collect::<Vec<_>>()[..] {
            [state, key] => (state, key, false),
            [state, key, flag] if flag.eq_ignore_ascii_case("outdated") => (state, key, true),
            _ => {
                return refuse(
                    "which is no cell",
                    "write `<state> <run key>`, and at most `outdated` after it",
                );
            }
        };
        let Some(run) = runs.iter().position(|run| run.key.eq_ignore_ascii_case(key)) else {
            let help = spelling::suggest(key, runs.iter().map(|run| run.key.as_str()));
            return refuse(&format!("but `runs` has no {key}"), &help);
        };
        match state.parse() {
            Ok(state) => Some(Proof { cell, state, run, outdated }),
            Err(help) => refuse(&format!("but {state} is no state"), &help),
        }
    }
}
