//! A trajectory in words.

use std::fmt;

use crate::{Call, Kind, Part, Status, Tokens};

/// Of the calls under one parent, those past this many are drawn only if they did not pass.
const SHOWN_CALLS: usize = 40;

impl Call {
    /// Its kind, whether it was replayed, and the totals that are not zero.
    pub fn summary(&self) -> String {
        let totals = self.totals();
        let Tokens { input, output } = totals.tokens;
        let mut parts = vec![self.part.to_string()];
        if self.cache_hit {
            parts.push("replayed".to_owned());
        } else if totals.cache_hits > 0 {
            parts.push(format!("{} of {} replayed", totals.cache_hits, totals.calls));
        }
        if let Some(model) = &self.telemetry.model {
            parts.push(model.clone());
        }
        if input > 0 || output > 0 {
            parts.push(format!("{input} + {output} tokens"));
        }
        if totals.cost != 0.0 {
            let cost = format!("cost {:.6}", totals.cost);
            parts.push(cost.trim_end_matches('0').trim_end_matches('.').to_owned());
        }
        if totals.latency.as_millis() > 0 {
            parts.push(format!("{} ms", totals.latency.as_millis()));
        }
        parts.join(", ")
    }

    /// `first` goes before the call's own line, and `rest` before each line below it.
    fn draw(&self, lines: &mut Vec<String>, first: &str, rest: &str) {
        lines.push(format!("{first}{} {} ({})", self.status.sign(), self.label(), self.summary()));
        let stem = if self.calls.is_empty() { "  " } else { "│ " };
        if let Some(remark) = &self.remark {
            for line in remark.lines() {
                lines.push(format!("{rest}{stem}{line}"));
            }
            // The error arose in this call, so its values help to explain it.
            for (what, json) in [("input", &self.input), ("output", &self.output)] {
                if self.status == Status::Failed
                    && let Some(json) = json
                {
                    lines.push(format!("{rest}{stem}{what} {json}"));
                }
            }
        }

        let mut shown = Vec::new();
        for (at, call) in self.calls.iter().enumerate() {
            if at < SHOWN_CALLS || call.status != Status::Passed {
                shown.push(call);
            }
        }
        let hidden = self.calls.len() - shown.len();
        for (at, call) in shown.iter().enumerate() {
            let (branch, stem) = if at + 1 == shown.len() && hidden == 0 {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            call.draw(lines, &format!("{rest}{branch}"), &format!("{rest}{stem}"));
        }
        if hidden > 0 {
            lines.push(format!("{rest}└─ and {hidden} more that passed"));
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        self.draw(&mut lines, "", "");
        f.write_str(&runbook_core::diagnostic::printable(&lines.join("\n")))
    }
}

impl Status {
    /// One character that shows the status without colour.
    pub fn sign(self) -> char {
        match self {
            Self::Passed => '✓',
            Self::Failed => '✕',
            Self::Cancelled => '∅',
            Self::Unfinished => '…',
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pipeline => "pipeline",
            Self::Turn => "turn",
            Self::Unit(Kind::Input) => "input",
            Self::Unit(Kind::Parse) => "parse",
            Self::Unit(Kind::Llm) => "llm",
            Self::Unit(Kind::Derive) => "derive",
            Self::Unit(Kind::Eval) => "eval",
        })
    }
}
