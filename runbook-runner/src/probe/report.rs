//! What the probes of one runbook came to. All of its text is masked.

use std::collections::BTreeSet;

use runbook_format::config::{AcceptedFinding, ProbeKind};
use runbook_format::{Case, PassKey, Role, Runbook, RunbookId, StepId};
use serde::{Deserialize, Serialize};

/// The version of the stored form.
pub(super) const VERSION: u32 = 1;

/// What the probes of one runbook came to.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Of the stored form.
    pub version: u32,
    /// The runbook.
    pub id: RunbookId,
    /// [`Runbook::digest`] of the text that was probed.
    pub digest: String,
    /// How many probes got an answer.
    pub probes: usize,
    /// What the app does against a rule.
    pub findings: Vec<Finding>,
    /// The findings that the config accepts.
    pub accepted: Vec<Finding>,
    /// The roles that got in where nothing says whether they may.
    pub unstated: Vec<Finding>,
    /// The probes that should have run and did not, so that nothing is known.
    pub not_run: Vec<Gap>,
    /// Those that this project gives no way to run.
    pub skipped: Vec<Gap>,
    /// Each as the terminal shows it.
    pub cleanup_failures: Vec<String>,
    /// Who was tried at which operation.
    pub tried: BTreeSet<Tried>,
}

/// Something that a probe has found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    /// What the probe looked for.
    pub kind: ProbeKind,
    /// The runbook that it was derived from.
    pub runbook: RunbookId,
    /// The step.
    pub step: StepId,
    /// Who sent the request. `None` with role tracking off.
    pub role: Option<Role>,
    /// The case of the data.
    pub case: Option<Case>,
    /// The method and the target, with its `<names>`.
    pub request: String,
    /// What came back, and which rule says otherwise.
    pub seen: String,
    /// The line of the runbook, the exchange and the curl line.
    pub detail: String,
    /// Sends the request again.
    pub curl: String,
    /// What makes it a lasting test.
    pub paste: Vec<Paste>,
    /// Why the config accepts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Markdown, and where it goes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Paste {
    /// From the project's root.
    pub file: String,
    /// It goes above this line. `None` for a new file.
    pub line: Option<usize>,
    /// The text.
    pub markdown: String,
}

/// Probes that were not sent, for one reason.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gap {
    /// The runbook.
    pub runbook: RunbookId,
    /// Each as `<kind> S01 as <role> in <case>`.
    pub probes: BTreeSet<String>,
    /// Why, in short.
    pub reason: String,
    /// The failure behind it in full, if there is one.
    pub detail: String,
}

/// A request that a probe sent as a role.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    /// The method and the target, with its `<names>`.
    pub request: String,
    /// Who sent it.
    pub role: Role,
    /// The step that it was derived from.
    pub step: StepId,
    /// Whether the role got through.
    pub got_in: bool,
}

pub(super) fn label(
    kind: ProbeKind,
    step: &StepId,
    role: &Option<Role>,
    case: &Option<Case>,
) -> String {
    let pass = PassKey { role: role.clone(), case: case.clone(), viewport: None };
    format!("{kind} {step}{}", pass.suffix())
}

impl Finding {
    /// `<kind> S01 as <role> in <case>`.
    pub fn title(&self) -> String {
        label(self.kind, &self.step, &self.role, &self.case)
    }

    /// The detail, and then what to paste.
    pub(crate) fn in_full(&self) -> String {
        format!("{}{}", self.detail, self.what_to_paste())
    }

    /// Each piece of Markdown after an empty line and the place where it goes.
    pub(crate) fn what_to_paste(&self) -> String {
        let mut text = String::new();
        for (index, Paste { file, line, markdown }) in self.paste.iter().enumerate() {
            let lead = if index == 0 { "To keep it as a test," } else { "And" };
            let place = match line {
                Some(line) => format!("put this above {file}:{line}"),
                None => format!("save this as {file}"),
            };
            text += &format!("\n\n{lead} {place}:\n\n{}", markdown.trim_end());
        }
        text
    }

    pub(super) fn is_accepted_by(&self, entry: &AcceptedFinding) -> bool {
        entry.kind == self.kind
            && entry.runbook == self.runbook
            && entry.step.as_ref().is_none_or(|step| *step == self.step)
            && (entry.role.is_none() || entry.role == self.role)
            && (entry.case.is_none() || entry.case == self.case)
            && entry.request.as_ref().is_none_or(|request| *request == self.request)
    }
}

impl Gap {
    /// The probes, and why they were not sent.
    pub(crate) fn in_full(&self) -> String {
        let probes: Vec<_> = self.probes.iter().map(String::as_str).collect();
        let why = if self.detail.is_empty() { &self.reason } else { &self.detail };
        format!("{}\n{why}", probes.join(", "))
    }
}

impl Report {
    pub(super) fn new(runbook: &Runbook) -> Self {
        Self::empty(runbook.id.clone(), runbook.digest())
    }

    pub(super) fn empty(id: RunbookId, digest: String) -> Self {
        Self {
            version: VERSION,
            id,
            digest,
            probes: 0,
            findings: Vec::new(),
            accepted: Vec::new(),
            unstated: Vec::new(),
            not_run: Vec::new(),
            skipped: Vec::new(),
            cleanup_failures: Vec::new(),
            tried: BTreeSet::new(),
        }
    }

    /// Whether every probe ran, found nothing, and was cleaned up.
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty() && self.not_run.is_empty() && self.cleanup_failures.is_empty()
    }

    /// All that keeps it from being clean, each with its heading.
    pub fn problems(&self) -> Vec<(String, String)> {
        let (id, mut problems) = (&self.id, Vec::new());
        for finding in &self.findings {
            problems.push((format!("{id}: {}", finding.title()), finding.in_full()));
        }
        for gap in &self.not_run {
            problems.push((format!("{id}: probes that could not run"), gap.in_full()));
        }
        for failure in &self.cleanup_failures {
            problems.push((format!("{id}: a probe may have left data behind"), failure.clone()));
        }
        problems
    }

    /// What a user should know of it, though it fails nothing.
    pub fn remarks(&self) -> Vec<String> {
        let (id, mut remarks) = (&self.id, Vec::new());
        for finding in &self.unstated {
            remarks.push(format!(
                "unstated: {id}::{}: {}{}\n",
                finding.step,
                finding.seen,
                finding.what_to_paste()
            ));
        }
        for finding in &self.accepted {
            let reason = finding.reason.as_deref().unwrap_or_default();
            remarks.push(format!("accepted: {id}: {}: {reason}", finding.title()));
        }
        for gap in &self.skipped {
            remarks.push(format!("skipped: {id}: {}", gap.in_full().replace('\n', ": ")));
        }
        remarks
    }

    pub(super) fn add(&mut self, other: Self) {
        self.probes += other.probes;
        self.findings.extend(other.findings);
        self.unstated.extend(other.unstated);
        self.cleanup_failures.extend(other.cleanup_failures);
        self.tried.extend(other.tried);
        for gap in other.not_run {
            add_gap(&mut self.not_run, gap);
        }
        for gap in other.skipped {
            add_gap(&mut self.skipped, gap);
        }
    }
}

/// An app that is down would else fill the screen.
pub(super) fn add_gap(gaps: &mut Vec<Gap>, gap: Gap) {
    match gaps.iter_mut().find(|other| other.reason == gap.reason) {
        Some(other) => other.probes.extend(gap.probes),
        None => gaps.push(gap),
    }
}
