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
        let replayed = match (self.cache_hit, totals.cache_hits) {
            (true, _) => Some("replayed".to_owned()),
            (false, 0) => None,
            (false, hits) => Some(format!("{hits} of {} replayed", totals.calls)),
        };
        let milliseconds = totals.latency.as_millis();
        let cost = format!("cost {:.6}", totals.cost);
        let parts = [
            Some(self.part.to_string()),
            replayed,
            self.telemetry.model.clone(),
            (input > 0 || output > 0).then(|| format!("{input} + {output} tokens")),
            (totals.cost != 0.0)
                .then(|| cost.trim_end_matches('0').trim_end_matches('.').to_owned()),
            (milliseconds > 0).then(|| format!("{milliseconds} ms")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    fn draw(&self, lines: &mut Vec<String>, first: &str, rest: &str) {
        lines.push(format!("{first}{} {} ({})", self.status.sign(), self.label(), self.summary()));
        let stem = if self.calls.is_empty() { "  " } else { "│ " };
        let is_origin = self.status == Status::Failed && self.remark.is_some();
        let values =
            [("input", &self.input), ("output", &self.output)].into_iter().filter(|_| is_origin);
        let values = values.filter_map(|(what, json)| Some(format!("{what} {}", json.as_ref()?)));
        let remarks = self.remark.iter().flat_map(|remark| remark.lines().map(String::from));
        lines.extend(remarks.chain(values).map(|line| format!("{rest}{stem}{line}")));

        let shown = self.calls.iter().enumerate();
        let shown = shown.filter(|(at, call)| *at < SHOWN_CALLS || call.status != Status::Passed);
        let shown: Vec<&Self> = shown.map(|(_, call)| call).collect();
        let hidden = self.calls.len() - shown.len();
        for (at, call) in shown.iter().enumerate() {
            let (branch, stem) = if at + 1 == shown.len() && hidden == 0 {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            call.draw(lines, &format!("{rest}{branch}"), &format!("{rest}{stem}"));
        }
        lines.extend((hidden > 0).then(|| format!("{rest}└─ and {hidden} more that passed")));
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
    /// One character that does not rest on colour.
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
