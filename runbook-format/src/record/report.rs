//! A run report: `_runs/YYYY-MM-DD-HHMM-<id>.md`.

use std::collections::HashSet;
use std::fmt::Write;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, TimeDelta};
use runbook_core::diagnostic::{Diagnostic, Source};
use runbook_core::document::{Field, Problems};
use runbook_core::{files, json};

use super::Run;
use crate::text::bare;
use crate::yaml::{self, scalar};
use crate::{
    Case, Cell, Error, PassKey, Plan, Project, Role, RunResult, Runbook, RunbookId, State, StepId,
    Viewport,
};

/// A report has a row for each cell and every failure in full, so it may be larger than a runbook.
const MAX_BYTES: u64 = 256 << 20;

/// How many of a runbook's cells a report has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The run was of all cells.
    Full,
    /// The run was of some cells only.
    Partial,
    /// The run was of all cells, but the results of some are missing, as those of a shard.
    Incomplete,
}

/// One run of one runbook.
#[derive(Debug, Clone)]
pub struct Report {
    /// The file's name, less `.md`.
    pub name: String,
    /// `YYYY-MM-DD HH:MM`.
    pub date: String,
    /// The commit that was tested.
    pub commit: Option<String>,
    /// Its branch.
    pub branch: Option<String>,
    /// Whether the run left cells out.
    pub extent: Extent,
    /// [`Runbook::digest`] of the text that ran. The plugin's reports have none.
    pub digest: Option<String>,
    /// When the run ended, exactly. The plugin's reports do not say.
    pub ended: Option<DateTime<FixedOffset>>,
    /// One for each cell of the run.
    pub rows: Vec<Row>,
    /// Whether Cleanup failed. A draft is then not promoted, since each run would leave data behind.
    pub cleanup_failed: bool,
    /// What the run took on trust.
    pub assumed: Vec<String>,
    /// What else the reader should know.
    pub notes: Vec<String>,
}

/// One cell of a [`Report`].
#[derive(Debug, Clone)]
pub struct Row {
    /// Which cell.
    pub cell: Cell,
    /// How it ended.
    pub state: State,
    /// Every difference, or the reason for the state.
    pub seen: String,
    /// The failure as the terminal shows it.
    pub detail: String,
    /// Screenshots, from the project's root.
    pub evidence: Vec<String>,
}

impl Report {
    /// Where the report of this name stands, from the project's root.
    pub fn path(project: &Project, name: &str) -> String {
        format!("{}/_runs/{name}.md", project.config.runbooks_folder)
    }

    /// Reads the report of this name.
    pub fn read(project: &Project, name: &str, id: &RunbookId) -> Result<Self, Error> {
        let path = Self::path(project, name);
        let text = files::read_at_most(&project.root.join(&path), MAX_BYTES)?;
        Self::parse(&Source::new(path, text), name, id)
    }

    /// Gives the report a name that no other has, and returns its text. The plugin reads only names
    /// of this shape, so a second run in one minute takes the next minute's. A run that was recorded
    /// before keeps its name.
    pub fn name_and_render(
        &mut self,
        project: &Project,
        runbook: &Runbook,
        plan: &Plan,
        time: NaiveDateTime,
    ) -> Result<String, Error> {
        let cited = runbook.front.last_run.iter().flat_map(|last| &last.runs);
        let cited: Vec<&str> = cited.filter_map(|run| run.report.as_deref()).collect();
        let ended = self.ended.map(|time| time.to_rfc3339()).unwrap_or_default();
        let mut minute = time;
        loop {
            self.name = format!("{}-{}", minute.format("%Y-%m-%d-%H%M"), runbook.id);
            let path = project.root.join(Self::path(project, &self.name));
            if !path.exists() && !cited.contains(&format!("_runs/{}.md", self.name).as_str()) {
                break;
            }
            if let Ok(stored) = files::read_at_most(&path, MAX_BYTES)
                && stored.contains(&ended)
                && stored.lines().eq(self.render(runbook, plan).lines())
            {
                return Ok(stored);
            }
            minute += TimeDelta::minutes(1);
        }
        let text = self.render(runbook, plan);
        refuse_larger(&text, MAX_BYTES, &format!("the report of {}", runbook.id))?;
        Ok(text)
    }

    /// The report of an earlier run, if that is still there.
    pub(super) fn of_run(project: &Project, id: &RunbookId, run: &Run) -> Option<Self> {
        let path = project.root.join(&project.config.runbooks_folder).join(run.report.as_ref()?);
        Self::parse(&Source::new("", files::read_at_most(&path, MAX_BYTES).ok()?), "", id).ok()
    }

    pub(super) fn run(&self) -> Run {
        Run {
            date: self.date.get(..10).map(String::from),
            commit: self.commit.clone(),
            report: Some(format!("_runs/{}.md", self.name)),
            digest: self.digest.clone(),
            ended: self.ended,
            cleanup_failed: self.cleanup_failed,
        }
    }

    /// Reads a report of the runbook `id`: its frontmatter and its table.
    pub fn parse(source: &Source, name: &str, id: &RunbookId) -> Result<Self, Error> {
        let refuse = |problem: Diagnostic| Error::in_file(source, &[problem]);
        let header = yaml::frontmatter(source).map_err(refuse)?;
        // Other tools write reports too, so a value of another type counts as missing.
        let ignored = Problems::default();
        let top = Field::top(&header.document, &ignored);
        let text = |key: &str| top.get(key).as_text();
        let problem = |key: &str, message: &str| Diagnostic::new(top.get(key).span(), message);

        let is_of_runbook = match text("runbook") {
            Some(written) => written == id.as_str(),
            None => name.ends_with(&format!("-{id}")),
        };
        if !is_of_runbook {
            return Err(refuse(problem("runbook", &format!("this is not a report of {id}"))));
        }
        let date = text("date").unwrap_or(name);
        if date.get(..10).is_none_or(|day| day.parse::<NaiveDate>().is_err()) {
            let help = "write `date: YYYY-MM-DD HH:MM`";
            return Err(refuse(problem("date", "the report has no date").help(help)));
        }
        let rows = read_table(source, &source.text[header.close.end..]).map_err(refuse)?;
        let result = text("result").and_then(|word| word.parse().ok());
        let is_bad = matches!(result, Some(RunResult::Blocked | RunResult::Failed));
        let cleanup_failed =
            text("cleanup").is_some_and(|word| word.eq_ignore_ascii_case("failed"));
        let is_partial = text("partial").is_some_and(|flag| !flag.eq_ignore_ascii_case("false"));
        if is_bad && !cleanup_failed && !rows.iter().any(|row| row.state.is_bad()) {
            return Err(refuse(problem(
                "result",
                "`result` says that the run did not pass, but no row of the table failed or was \
                 blocked",
            )));
        }
        Ok(Self {
            name: name.to_owned(),
            date: date.to_owned(),
            commit: text("commit").map(String::from),
            branch: text("branch").map(String::from),
            extent: if is_partial { Extent::Partial } else { Extent::Full },
            digest: text("digest").map(String::from),
            ended: text("ended").and_then(|time| DateTime::parse_from_rfc3339(time).ok()),
            rows,
            cleanup_failed,
            assumed: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// The text of the file.
    pub fn render(&self, runbook: &Runbook, plan: &Plan) -> String {
        fn distinct<'a>(names: impl Iterator<Item = Option<&'a str>>) -> Vec<&'a str> {
            let mut seen = HashSet::new();
            names.flatten().filter(|name| seen.insert(*name)).collect()
        }
        let passes = || self.rows.iter().map(|row| &row.cell.pass);
        let roles = distinct(passes().map(|pass| pass.role.as_ref().map(Role::as_str)));
        let viewports = distinct(passes().map(|pass| pass.viewport.as_ref().map(Viewport::as_str)));
        let is_partial = self.extent != Extent::Full;
        let ran =
            |case: &&Case| !is_partial || passes().any(|pass| pass.case.as_ref() == Some(case));
        let cases =
            distinct(runbook.front.cases.iter().filter(ran).map(|case| Some(case.as_str())));
        let planned =
            if self.extent == Extent::Partial { self.rows.len() } else { plan.cells().count() };
        let result = RunResult::of_some(self.rows.iter().map(|row| row.state), planned)
            .with_cleanup(self.cleanup_failed);
        let null = || "null".to_owned();
        let mut keys = vec![
            ("runbook", runbook.id.to_string()),
            ("run", self.name.clone()),
            ("date", self.date.clone()),
            ("commit", self.commit.as_deref().map_or_else(null, json::quote)),
            ("branch", self.branch.as_deref().map_or_else(null, scalar)),
            ("mode", "test".into()),
            ("executor", "runbook".into()),
            ("digest", self.digest.as_deref().map_or_else(null, json::quote)),
            ("ended", self.ended.map_or_else(null, |time| json::quote(&time.to_rfc3339()))),
            ("partial", is_partial.to_string()),
            ("upstream", runbook.front.upstream.to_string()),
            ("roles", format!("[{}]", roles.join(", "))),
            ("cases", format!("[{}]", cases.join(", "))),
            ("viewports", format!("[{}]", viewports.join(", "))),
            ("result", result.to_string()),
        ];
        if self.cleanup_failed {
            keys.push(("cleanup", "failed".into()));
        }
        let keys: String = keys.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        format!(
            "---\n{keys}---\n\n# Run {}\n\n{}{}",
            self.name,
            self.render_table(),
            self.render_sections()
        )
    }

    fn render_table(&self) -> String {
        type Column = (&'static str, fn(&Row) -> Option<String>);
        const COLUMNS: [Column; 7] = [
            ("Step", |row| Some(row.cell.step.to_string())),
            ("State", |row| Some(row.state.to_string())),
            ("Role", |row| row.cell.pass.role.as_ref().map(Role::to_string)),
            ("Case", |row| row.cell.pass.case.as_ref().map(Case::to_string)),
            ("Viewport", |row| row.cell.pass.viewport.as_ref().map(Viewport::to_string)),
            ("Seen", |row| {
                Some(if row.state == State::Passed {
                    "as expected".into()
                } else {
                    escape(&row.seen)
                })
            }),
            ("Evidence", |row| Some(escape(&row.evidence.join(", ")))),
        ];
        let used: Vec<_> = COLUMNS
            .iter()
            .filter(|(title, value)| {
                ["Step", "State"].contains(title)
                    || self.rows.iter().any(|row| value(row).is_some())
            })
            .collect();
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut text = line(used.iter().map(|(title, _)| title.to_string()).collect());
        text += &format!("|{}\n", "---|".repeat(used.len()));
        for row in &self.rows {
            text += &line(used.iter().map(|(_, value)| value(row).unwrap_or_default()).collect());
        }
        text
    }

    fn render_sections(&self) -> String {
        let rows_in = |state| self.rows.iter().filter(move |row| row.state == state);
        let bullets = |state| {
            rows_in(state).map(|row| format!("\n- {}: {}", row.cell, escape(&row.seen))).collect()
        };
        let mut failures = String::new();
        for row in rows_in(State::Failed) {
            let text = if row.detail.is_empty() { &row.seen } else { &row.detail };
            let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(3.max(longest + 1));
            let gap = if failures.is_empty() { "" } else { "\n" };
            let _ = write!(
                failures,
                "{gap}\n### {}\n\n{fence}text\n{}\n{fence}",
                row.cell,
                text.trim_end()
            );
        }
        let list =
            |lines: &[String]| lines.iter().map(|line| format!("\n- {}", escape(line))).collect();
        let sections: [(&str, String); 6] = [
            ("Failures", failures),
            ("Blocked", bullets(State::Blocked)),
            ("No account", bullets(State::NoAccount)),
            ("Waived", bullets(State::Waived)),
            ("Assumed", list(&self.assumed)),
            ("Notes", list(&self.notes)),
        ];
        let used = sections.iter().filter(|(_, text)| !text.is_empty());
        used.map(|(title, text)| format!("\n## {title}\n{text}\n")).collect()
    }
}

/// Refuses to write a file that could not be read again.
pub(super) fn refuse_larger(text: &str, limit: u64, what: &str) -> Result<(), Error> {
    if text.len() as u64 <= limit {
        return Ok(());
    }
    Err(Error::new(format!(
        "nothing was recorded: {what} would be larger than the limit of {} MiB; split the runbook, or give it fewer roles",
        limit >> 20
    )))
}

/// Escapes Markdown, and puts the text on one line. `|` becomes an entity, since the plugin does
/// not understand `\|`.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '|' => escaped.push_str("&#124;"),
            '\n' => escaped.push_str("; "),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(if character.is_control() { ' ' } else { character }),
        }
    }
    escaped
}

/// The rows of the first table that has the columns Step and State.
fn read_table(source: &Source, body: &str) -> Result<Vec<Row>, Diagnostic> {
    fn cells(line: &str) -> Vec<&str> {
        line.trim().trim_start_matches('|').split('|').map(str::trim).collect()
    }
    let column = |header: &[&str], name: &str| {
        header.iter().position(|cell| bare(cell).eq_ignore_ascii_case(name))
    };
    let mut lines = body.lines();
    let header = lines
        .by_ref()
        .map(cells)
        .find(|header| column(header, "Step").is_some() && column(header, "State").is_some());
    let Some(header) = header else {
        return Err(Diagnostic::new(
            source.span(&body[..0]),
            "the report has no table with Step and State",
        ));
    };
    let mut seen = HashSet::new();
    let mut rows = Vec::new();
    for line in lines
        .filter(|line| !line.trim().is_empty())
        .skip_while(|line| line.contains("--") && !line.contains(char::is_alphanumeric))
    {
        if !line.contains('|') {
            break;
        }
        let values = cells(line);
        let value = |name: &str| {
            let text = *values.get(column(&header, name)?)?;
            if text.trim_matches(['`', '\\']) == "*" {
                return Some("*");
            }
            Some(bare(text)).filter(|text| !matches!(*text, "" | "-" | "—"))
        };
        let refuse = |message: String| Diagnostic::new(source.span(line.trim()), message);
        let Some((step, _)) = value("Step").and_then(StepId::strip) else {
            return Err(refuse("this row has no step id, such as S01, in its Step column".into()));
        };
        let word = value("State").unwrap_or_default();
        let state =
            word.parse().map_err(|help| refuse(format!("\"{word}\" is not a state")).help(help))?;
        let pass = PassKey {
            role: value("Role").map(Role::new),
            case: value("Case").map(Case::new),
            viewport: value("Viewport").map(Viewport::new),
        };
        let cell = Cell { step, pass };
        if !seen.insert(cell.clone()) {
            return Err(refuse(format!("there are two rows for {cell}")).help("keep one"));
        }
        let seen = value("Seen").unwrap_or_default().to_owned();
        rows.push(Row { cell, state, seen, detail: String::new(), evidence: Vec::new() });
    }
    Ok(rows)
}
