//! The app's lines, cut down to what a failure has room for.

use runbook_core::secrets::Secrets;

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 1000;

/// All lines if they are few. Otherwise those that speak of trouble go first, and then the latest.
pub(super) fn excerpt(lines: &[String], secrets: &Secrets) -> String {
    let mut is_in_trouble = false;
    let mut ranked = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        // A stack trace goes on in indented lines.
        is_in_trouble = speaks_of_trouble(line) || is_in_trouble && line.starts_with([' ', '\t']);
        ranked.push((is_in_trouble, index));
    }
    ranked.sort_unstable();
    let left_out = lines.len().saturating_sub(SHOWN_LINES);
    let mut shown: Vec<_> = ranked[left_out..].iter().map(|(_, index)| *index).collect();
    shown.sort_unstable();

    // Many of the app's secrets, such as its database's URL, are in no request.
    for &index in &shown {
        secrets.find_in_text(&lines[index]);
    }
    let mut texts = Vec::new();
    for index in shown {
        let text = secrets.excerpt(&lines[index], SHOWN_BYTES);
        // One event may fill many lines, as a logged SQL statement does.
        if text.contains('\n') && !speaks_of_trouble(&text) {
            texts.push(text.split_whitespace().collect::<Vec<_>>().join(" "));
        } else {
            texts.push(text);
        }
    }
    if left_out > 0 {
        texts.push(format!("({left_out} other lines are left out)"));
    }
    texts.join("\n")
}

fn speaks_of_trouble(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    ["error", "panic", "exception", "traceback", "fatal"].iter().any(|word| line.contains(word))
}
