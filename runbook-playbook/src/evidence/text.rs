//! Evidence in words.

use std::fmt;

use runbook_core::diagnostic::printable;
use runbook_core::json::Node;
use runbook_core::stored::pretty;

use super::{
    Approval, Call, Ending, Evidence, Outcome, Phase, Reading, State, StepState, Verification,
};

impl Evidence {
    /// How it ended and why, each write that remains, and where its journal is.
    pub fn summary(&self) -> String {
        let why = self.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let mut lines = vec![format!("{} {}{why}", self.header.playbook_id, self.outcome)];
        for step in &self.steps {
            if let Some(ending) = &step.ending
                && ending.state == StepState::Failed
            {
                lines.push(indent(&format!("{} {}", step.step_id, verdict(ending))));
            }
        }
        let mut executed = self.verifications.iter().filter(|it| it.phase != Phase::After);
        if let Some(last) = executed.rfind(|it| it.failure.is_some())
            && self.outcome != Outcome::Succeeded
            && self.header.undoes.is_none()
        {
            lines.push(indent(&last.to_string()));
        }
        for Reading { name, ending, .. } in self.after_state.iter().flat_map(|state| &state.0) {
            if ending.state == StepState::Failed {
                lines.push(indent(&format!("for the after-state, {name} {}", verdict(ending))));
            }
        }
        lines.push(match self.writes().count() {
            0 => "No write tool was called.".to_owned(),
            1 => "1 call of a write tool.".to_owned(),
            count => format!("{count} calls of write tools."),
        });
        let remaining = self.remaining_writes();
        if !remaining.is_empty() {
            lines.push("Writes that remain:".into());
            lines.extend(remaining.into_iter().map(|call| indent(&write_line(call))));
        }
        lines.push(format!("Evidence: {}", self.journal.display()));
        printable(&lines.join("\n"))
    }
}

fn indent(text: &str) -> String {
    format!("  {}", text.replace('\n', "\n  "))
}

fn verdict(ending: &Ending) -> String {
    ending.error.as_ref().map_or_else(
        || ending.state.to_string(),
        |why| format!("{}: {}", ending.state, why.replace('\n', "\n  ")),
    )
}

fn write_line(call: &Call) -> String {
    let ending = call
        .ending
        .as_ref()
        .map_or_else(|| "NEVER RETURNED, so it may have happened".to_owned(), verdict);
    let unknown = if call.has_unknown_effect() {
        "\n  Its effect is UNKNOWN: it may still land."
    } else {
        ""
    };
    format!("{}: {} {} {ending}{unknown}", call.step, call.tool, call.arguments)
}

/// With the command, its input and its warnings.
fn write_in_full(call: &Call) -> String {
    let mut lines = vec![write_line(call)];
    if !call.command.is_empty() {
        lines.push(indent(&command_text(&call.command, &call.stdin)));
    }
    lines.extend(call.stderr.lines().map(|line| format!("  ! {line}")));
    lines.join("\n")
}

/// A command on one line, as a shell would need it, and below it each line of its input.
pub(crate) fn command_text(words: &[String], input: &str) -> String {
    let mut text = "$".to_owned();
    for word in words {
        text += &if !word.is_empty()
            && word.chars().all(|c| c.is_alphanumeric() || "-_=./:,+@%".contains(c))
        {
            format!(" {word}")
        } else if word.contains(char::is_control) {
            format!(" $'{}'", word.escape_debug())
        } else {
            format!(" '{}'", word.replace('\'', r"'\''"))
        };
    }
    text.extend(input.lines().map(|line| format!("\n  | {line}")));
    text
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when = match self.phase {
            Phase::Plan => "before the approval",
            Phase::Recheck => "before the writes",
            Phase::Execute => "after the writes",
            Phase::After => "at the end",
        };
        let verdict = self.failure.as_ref().map_or("passed".into(), |why| format!("FAILED, {why}"));
        let mut lines = vec![format!("{} {when}: {}", self.runbook, verdict.replace('\n', "\n  "))];
        for cell in &self.cells {
            let seen =
                if cell.seen.is_empty() { String::new() } else { format!(": {}", cell.seen) };
            lines.push(indent(&format!("{} {}{seen}", cell.test, cell.state)));
        }
        f.write_str(&printable(&lines.join("\n")))
    }
}

fn approval_line(Approval { approved, by, at, approver, typed, .. }: &Approval) -> String {
    let by = if by.is_empty() { String::new() } else { format!(" by {by}") };
    let typed =
        if typed.is_empty() { String::new() } else { format!(", who typed {}", typed.join(", ")) };
    format!(
        "{}{by} at {at} through {approver}{typed}",
        if *approved { "Approved" } else { "Not approved" }
    )
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for Reading { name, ending, .. } in &self.0 {
            let output = ending.output.as_ref().and_then(|json| Node::parse(json.get()).ok());
            let shown = output.map_or_else(|| verdict(ending), pretty);
            lines.push(indent(&format!("{name}: {shown}")));
        }
        f.write_str(&printable(&lines.join("\n")))
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |title: &str, lines: Vec<String>| {
            (!lines.is_empty()).then(|| format!("{title}:\n{}", indent(&lines.join("\n"))))
        };
        let steps = self.steps.iter().map(|step| {
            format!(
                "{} {}",
                step.step_id,
                step.ending.as_ref().map_or("did not end".into(), verdict)
            )
        });
        let parts = [
            Some(format!("Run {} of the agent {}", self.header.run, self.header.agent)),
            self.header.undoes.as_ref().map(|run| format!("It is the rollback of the run {run}")),
            list("Targets", self.header.targets.clone()),
            self.approval.as_ref().map(approval_line),
            self.before_state.as_ref().map(|state| format!("Before-state:\n{state}")),
            list("Steps", steps.collect()),
            list("Writes", self.writes().map(write_in_full).collect()),
            list("Runbooks", self.verifications.iter().map(Verification::to_string).collect()),
            list("Calls that were refused", self.refusals.clone()),
            self.after_state.as_ref().map(|state| format!("After-state:\n{state}")),
            Some(self.summary()),
        ];
        f.write_str(&printable(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")))
    }
}
