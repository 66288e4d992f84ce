//! The secrets of what playbooks handle: config files, command lines and SQL.
//!
//! The common rule is made for prose too, where `password: x` may be a message. Here it is a setting.

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::map_text;

use crate::command::Filled;

const PASSWORD_ENDINGS: [&str; 5] = ["password", "passwd", "passphrase", "secret", "requirepass"];

pub(super) fn find_in_json(value: &Json, secrets: &Secrets) {
    secrets.find_in_json(value.node());
    map_text(value.node(), &|text| {
        find_settings(text, secrets);
        text.to_owned()
    });
}

/// The words and the input of a command, as they may be shown.
pub(super) fn masked(command: &Filled, secrets: &Secrets) -> (Vec<String>, String) {
    for pair in command.words.windows(2) {
        // As in `--password`, and then the value.
        if pair[0].starts_with("--") && !pair[1].starts_with('-') {
            secrets.find_in_text(&pair.join("="));
        }
    }
    for text in command.words.iter().chain([&command.input]) {
        secrets.find_in_text(text);
        find_settings(text, secrets);
    }
    (command.words.iter().map(|word| secrets.mask(word)).collect(), secrets.mask(&command.input))
}

fn find_settings(text: &str, secrets: &Secrets) {
    for line in text.lines() {
        if let Some(value) = password_of(line) {
            secrets.find_in_variable("password", value);
        }
    }
    // As in SQL's `PASSWORD 'value'`.
    let pieces: Vec<&str> = text.split('\'').collect();
    for pair in pieces.windows(2) {
        let before = pair[0].to_lowercase();
        if before.ends_with("password ") || before.ends_with("identified by ") {
            secrets.add(pair[1]);
        }
    }
}

/// The value of a line such as `password: two words`, however short.
fn password_of(line: &str) -> Option<&str> {
    let line = line.trim().trim_start_matches("- ").trim_start_matches("export ");
    let (name, value) = line
        .split_once([':', '='])
        .or_else(|| line.split_once("requirepass ").map(|it| ("requirepass", it.1)))?;
    let name = name.trim().trim_matches(['"', '\'']).to_lowercase();
    let value =
        value.split(" #").next()?.trim().trim_end_matches([',', ';']).trim_matches(['"', '\'']);
    let is_switch =
        ["yes", "no", "on", "off", "0", "1", "|", "|-", ">", ">-", "{", "[", "{}", "[]"]
            .contains(&value);
    let is_password =
        !name.contains([' ', '/']) && PASSWORD_ENDINGS.iter().any(|end| name.ends_with(end));
    (is_password && !is_switch).then_some(value)
}
