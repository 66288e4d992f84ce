//! `phrases`: the built-in phrases of an api step, from the parser's own table.

use runbook_format::phrases::api::{Entry, entries};
use serde_json::json;

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Only the phrases that have this word, or that people guess it for
    word: Option<String>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let word = arguments.word.unwrap_or_default().to_lowercase();
    let has_word = |entry: &&Entry| {
        let texts = [entry.example, entry.meaning, entry.guesses, entry.topic.as_str()];
        texts.iter().any(|text| text.to_lowercase().contains(&word))
    };
    let mut found: Vec<_> = entries().filter(has_word).collect();
    found.sort_by_key(|entry| entry.topic);
    if global.json {
        let row = |it: &&Entry| json!({ "topic": it.topic, "example": it.example, "meaning": it.meaning });
        output::json(&found.iter().map(row).collect::<Vec<_>>());
    } else if found.is_empty() {
        output::note(format!("no phrase has \"{word}\"; `runbook phrases` lists them all"));
    } else {
        for topic in found.chunk_by(|one, other| one.topic == other.topic) {
            say!("{BOLD}{}{BOLD:#}", topic[0].topic);
            for entry in topic {
                say!("  {}", format!("{} {}", entry.example, entry.block).trim_end());
                if !entry.meaning.is_empty() {
                    say!("      {}", entry.meaning);
                }
            }
        }
    }
    Ok(Exit::Success)
}
