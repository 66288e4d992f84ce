//! A playbook in words: its graph of steps, and what needs approval.

use std::fmt;

use runbook_core::diagnostic::printable;
use runbook_core::text::on_one_line;

use super::{BlastRadius, OnFailure, Playbook, SafetyClass};

/// A long chain of steps stops moving to the right here.
const MAX_INDENT: usize = 60;

impl Playbook {
    /// Each step stands under the last one that it waits for, and a rollback under the step that it undoes.
    pub(crate) fn draw_steps(&self) -> String {
        let mut under = vec![Vec::new(); self.steps.len()];
        let mut rank = vec![0; self.steps.len()];
        for (at, &step) in self.graph.order().iter().enumerate() {
            rank[step] = at;
        }
        let mut tops = Vec::new();
        for &step in self.graph.order().iter().filter(|&&step| !self.steps[step].is_rollback) {
            under[step].extend(self.rollback_of(step));
            match self.graph.parents(step).iter().max_by_key(|&&parent| rank[parent]) {
                Some(&parent) => under[parent].push(step),
                None => tops.push(step),
            }
        }
        let mut lines = Vec::new();
        let mut to_draw: Vec<_> =
            tops.into_iter().rev().map(|step| (step, None, String::new(), String::new())).collect();
        while let Some((step, above, prefix, child_prefix)) = to_draw.pop() {
            lines.push(format!("{prefix}{}", self.line(step, above)));
            for (from_last, &inner) in under[step].iter().rev().enumerate() {
                let (branch, stem) =
                    if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                let stem = if child_prefix.chars().count() < MAX_INDENT { stem } else { "" };
                to_draw.push((
                    inner,
                    Some(step),
                    format!("{child_prefix}{branch}"),
                    format!("{child_prefix}{stem}"),
                ));
            }
        }
        lines.join("\n")
    }

    fn line(&self, index: usize, above: Option<usize>) -> String {
        let step = &self.steps[index];
        let others = self.graph.parents(index).iter().filter(|&&parent| Some(parent) != above);
        let others: Vec<&str> = others.map(|&parent| &*self.steps[parent].step_id).collect();
        let mut notes = vec![step.access.to_string()];
        if let Some(runbook) = &step.verify {
            let writes = if step.runbook_writes { ", which WRITES" } else { "" };
            notes.push(format!("runs the runbook {runbook}{writes}"));
        }
        if step.needs_approval {
            notes.push("needs approval".into());
        }
        if !others.is_empty() {
            notes.push(format!("also after {}", others.join(" and ")));
        }
        if step.on_failure != OnFailure::Abort && !step.is_rollback {
            notes.push(format!("on failure {}", step.on_failure));
        }
        if !step.required && !step.is_rollback {
            notes.push("not required".into());
        }
        if step.makes_a_change() && step.rollback_step.is_none() {
            notes.push("no rollback".into());
        }
        let description =
            step.description.as_deref().map(|text| format!(": {}", on_one_line(text)));
        let lead = if step.is_rollback { "if it fails, " } else { "" };
        format!("{lead}{} ({}){}", step.step_id, notes.join(", "), description.unwrap_or_default())
    }

    /// Each text of the file is put on one line, so that none can pass for a line of ours.
    pub(crate) fn heading(&self) -> String {
        let version =
            self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        let Self { playbook_id, safety_class, status, owner, .. } = self;
        format!(
            "{} ({playbook_id}{version}, {safety_class}, {status})\n{}\nOwner: {}",
            on_one_line(&self.display_name),
            on_one_line(&self.purpose),
            on_one_line(&format!("{}, {}", owner.team, owner.contact)),
        )
    }

    /// The blast radius and the prohibited actions, each after a line break.
    pub(crate) fn policy(&self) -> String {
        let mut text = String::new();
        if self.writes()
            && let Some(radius) = self.blast_radius
        {
            text += &format!("\nBlast radius: {radius}");
        }
        if !self.prohibited_actions.is_empty() {
            text += &format!("\nProhibited: {}", self.prohibited_actions.join(", "));
        }
        text
    }
}

impl fmt::Display for Playbook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gates: Vec<&str> = self
            .steps
            .iter()
            .filter(|step| step.needs_approval)
            .map(|step| &*step.step_id)
            .collect();
        let approval = match self.safety_class {
            _ if gates.is_empty() => "none, since it only reads".to_owned(),
            SafetyClass::Destructive => {
                format!("a yes and each target typed out, for {}", gates.join(", "))
            }
            _ => format!("a yes, for {}", gates.join(", ")),
        };
        let builders = self.context.declared_context_builders.join(", ");
        let context = if builders.is_empty() {
            builders
        } else {
            format!("\nContext, built first: {builders}")
        };
        let text = format!(
            "{}\n\n{}\n{context}{}\nApproval: {approval}",
            self.heading(),
            self.draw_steps(),
            self.policy()
        );
        f.write_str(&printable(&text))
    }
}

impl fmt::Display for BlastRadius {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            if self.restarts_required { "RESTARTS REQUIRED" } else { "no restart" },
            if self.downtime_expected { "DOWNTIME EXPECTED" } else { "no downtime" },
            if self.reversible { "reversible" } else { "NOT REVERSIBLE" },
            if self.rollback_available { "rollback available" } else { "NO FULL ROLLBACK" },
        ];
        f.write_str(&parts.join(", "))
    }
}
