//! The prose of Preconditions and Cleanup that nothing runs or checks.

use crate::Runbook;
use crate::script::{Code, SetupChecks};
use crate::syntax::{Bullet, Part};
use crate::text::is_note;

/// What a run takes on trust: in a section that has no function, each bullet with no block, and the
/// text below a block, but for checks and notes. Each starts with the name of its section.
pub fn assumed(runbook: &Runbook, code: &Code) -> Vec<String> {
    let mut lines = Vec::new();
    if !code.has_preconditions {
        add_section(&mut lines, "Preconditions", &runbook.preconditions);
    }
    if !code.has_cleanup {
        add_section(&mut lines, "Cleanup", &runbook.cleanup);
    }
    lines
}

fn add_section(lines: &mut Vec<String>, section: &str, bullets: &[Bullet]) {
    let has_block =
        |bullet: &Bullet| bullet.parts.iter().any(|part| matches!(part, Part::Block(_)));
    let mut depth_of_note = None;
    for (index, bullet) in bullets.iter().enumerate() {
        // What stands inside a note is part of it.
        depth_of_note = depth_of_note.filter(|&depth| depth < bullet.depth);
        if depth_of_note.is_some() {
            continue;
        }
        if matches!(bullet.parts.first(), Some(Part::Prose(text)) if is_note(text.as_str())) {
            depth_of_note = Some(bullet.depth);
            continue;
        }
        // A bullet such as "As admin:" only leads in to the requests inside it.
        let mut inside = bullets[index + 1..].iter().take_while(|inner| inner.depth > bullet.depth);
        if bullet.heads_cases || bullet.is_include || !has_block(bullet) && inside.any(has_block) {
            continue;
        }
        let mut words = Vec::new();
        // The text above a block only describes it.
        let last_block = bullet.parts.iter().rposition(|part| matches!(part, Part::Block(_)));
        for part in &bullet.parts[last_block.unwrap_or(0)..] {
            if let Part::Prose(text) = part
                && !is_note(text.as_str())
                && (last_block.is_none() || SetupChecks::read(part).is_none())
            {
                words.extend(text.as_str().split_whitespace());
            }
        }
        if !words.is_empty() {
            let case = bullet.case.as_ref().map(|case| format!(" in {}", case.value));
            lines.push(format!("{section}{}: {}", case.unwrap_or_default(), words.join(" ")));
        }
    }
}
