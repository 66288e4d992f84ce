//! A whole runbook, and one step of it.

use std::fmt;

use runbook_core::json::quote;
use runbook_core::text::on_one_line;

use crate::yaml::scalar;
use crate::{Case, Role, RunbookId, Surface};

/// A new runbook.
#[derive(Debug, Clone)]
pub struct Draft {
    /// `<capability>.<flow>`.
    pub id: RunbookId,
    /// Its title, which is also its goal.
    pub title: String,
    /// `feature`.
    pub feature: Option<String>,
    /// `surface`.
    pub surface: Surface,
    /// `roles`.
    pub roles: Scope<Role>,
    /// `cases`.
    pub cases: Scope<Case>,
    /// `sources`.
    pub sources: Vec<String>,
    /// `scripts`.
    pub scripts: Vec<String>,
    /// The bullets of Preconditions.
    pub preconditions: String,
    /// The steps.
    pub steps: Vec<Step>,
    /// The text of each bullet of Not covered.
    pub not_covered: Vec<String>,
    /// The bullets of Cleanup.
    pub cleanup: String,
}

/// The roles or the cases that a [`Draft`] runs for.
#[derive(Debug, Clone)]
pub enum Scope<T> {
    /// The key is left out.
    Unstated,
    /// `all`.
    All,
    /// A list.
    Only(Vec<T>),
}

/// A new step.
#[derive(Debug, Clone, Default)]
pub struct Step {
    /// Such as `S01`.
    pub id: String,
    /// The rest of its heading.
    pub title: String,
    /// `Parents:`.
    pub parents: Vec<String>,
    /// `Roles:`.
    pub role: Option<Role>,
    /// `Cases:`.
    pub case: Option<Case>,
    /// `As:`.
    pub account: Option<Role>,
    /// `Endpoint:`.
    pub endpoint: Option<String>,
    /// All that follows the fields.
    pub text: String,
}

impl Step {
    /// The text of an api step. `request` is its blocks, and `expected` starts with the status.
    pub fn api_text(request: &str, expected: &str) -> String {
        format!("Request:\n\n{request}Expected: {expected}")
    }
}

impl Draft {
    /// An api runbook with nothing in it yet.
    pub fn new(id: RunbookId, title: &str) -> Self {
        Self {
            id,
            title: on_one_line(title),
            feature: None,
            surface: Surface::Api,
            roles: Scope::Unstated,
            cases: Scope::Unstated,
            sources: Vec::new(),
            scripts: Vec::new(),
            preconditions: String::new(),
            steps: Vec::new(),
            not_covered: Vec::new(),
            cleanup: String::new(),
        }
    }

    /// Adds a step under the next number, and gives its id.
    pub fn add_step(&mut self, step: Step) -> String {
        let id = format!("S{:02}", self.steps.len() + 1);
        self.steps.push(Step { id: id.clone(), ..step });
        id
    }

    fn write_frontmatter(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, surface, .. } = self;
        let (title, capability) = (scalar(&self.title), scalar(id.capability()));
        writeln!(f, "---\nid: {id}\ntitle: {title}\ncapability: {capability}\nsurface: {surface}")?;
        if let Some(feature) = &self.feature {
            writeln!(f, "feature: {}", scalar(feature))?;
        }
        self.roles.write("roles", f)?;
        self.cases.write("cases", f)?;
        let mut entries = Vec::new();
        for endpoint in self.steps.iter().filter_map(|step| step.endpoint.as_ref()) {
            if !entries.contains(&endpoint) {
                let heading = if entries.is_empty() { "covers:\n  entries:\n" } else { "" };
                writeln!(f, "{heading}    - {}", quote(endpoint))?;
                entries.push(endpoint);
            }
        }
        for (key, list) in [("sources", &self.sources), ("scripts", &self.scripts)] {
            if !list.is_empty() {
                writeln!(f, "{key}: [{}]", joined(list.iter().map(|item| scalar(item))))?;
            }
        }
        writeln!(f, "status: draft\n---")
    }
}

impl<T: fmt::Display> Scope<T> {
    fn write(&self, key: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unstated => Ok(()),
            Self::All => writeln!(f, "{key}: all"),
            Self::Only(list) => writeln!(f, "{key}: [{}]", joined(list)),
        }
    }
}

fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_frontmatter(f)?;
        let steps: Vec<_> = self.steps.iter().map(Step::to_string).collect();
        let not_covered: String = self.not_covered.iter().map(|it| format!("- {it}\n")).collect();
        writeln!(f, "\n# {}", self.title)?;
        for (heading, text, if_empty) in [
            ("Goal", &format!("{}.", self.title), ""),
            ("Preconditions", &self.preconditions, "- None."),
            ("Steps", &steps.join("\n---\n\n"), ""),
            ("Not covered", &not_covered, "- Nothing yet."),
            ("Cleanup", &self.cleanup, "Nothing to undo."),
        ] {
            let text = if text.is_empty() { if_empty } else { text.trim_end() };
            writeln!(f, "\n---\n\n## {heading}\n\n{text}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parents = if self.parents.is_empty() { "none".into() } else { joined(&self.parents) };
        writeln!(f, "### {}. {}\n\nParents: {parents}", self.id, self.title)?;
        for (label, value) in [
            ("Roles", self.role.as_ref().map(Role::as_str)),
            ("Cases", self.case.as_ref().map(Case::as_str)),
            ("Endpoint", self.endpoint.as_deref()),
            ("As", self.account.as_ref().map(Role::as_str)),
        ] {
            if let Some(value) = value {
                writeln!(f, "{label}: {value}")?;
            }
        }
        writeln!(f, "{}", self.text.trim_end())
    }
}
