//! Reads the Actions of a ui step.

use super::controls::{areas, control, field_before, path, text};
use super::model::{Action, Area, Control};
use crate::phrases::cursor::Cursor;
use crate::template::Template;

const KEYS: [&str; 15] = [
    "Enter",
    "Escape",
    "Tab",
    "Space",
    "Backspace",
    "Delete",
    "ArrowUp",
    "ArrowDown",
    "ArrowLeft",
    "ArrowRight",
    "End",
    "Home",
    "PageUp",
    "PageDown",
    "F2",
];

/// Each key that can be held down, with the words for it.
const MODIFIERS: [(&str, &[&str]); 4] = [
    ("Control", &["control", "ctrl"]),
    ("Shift", &["shift"]),
    ("Alt", &["alt", "option"]),
    ("Meta", &["meta", "command", "cmd"]),
];

const STAY: [&str; 6] = [
    "do not reload the page",
    "do not reload",
    "don't reload the page",
    "don't reload",
    "without reloading the page",
    "without reloading",
];

/// After one of these, a verb says what is not done.
const NEGATIONS: [&str; 7] = ["not", "n't", "n’t", "never", "no", "without", "without a"];

pub(super) fn action(cursor: &mut Cursor<'_>) -> Option<Action> {
    if cursor.any_of(&STAY).is_some() {
        return Some(Action::Stay);
    }
    let before = cursor.before();
    // `In the dialog, click "Yes"`.
    let outer = areas(cursor);
    if !outer.is_empty() {
        cursor.mark(&[',']);
    }
    let mut action = plain_action(cursor).filter(|_| !is_negation(before))?;
    if !outer.is_empty() {
        areas_of(&mut action)?.splice(..0, outer);
    }
    Some(action)
}

fn is_negation(before: &str) -> bool {
    let before = before.trim_end().to_lowercase();
    NEGATIONS.iter().any(|word| {
        let rest = before.strip_suffix(word);
        rest.is_some_and(|rest| {
            !word.is_ascii() || word.contains('\'') || !rest.ends_with(char::is_alphanumeric)
        })
    })
}

fn areas_of(action: &mut Action) -> Option<&mut Vec<Area>> {
    match action {
        Action::Click(control)
        | Action::DoubleClick(control)
        | Action::Hover(control)
        | Action::Choose(control)
        | Action::Tick(control)
        | Action::Untick(control)
        | Action::Type { field: control, .. }
        | Action::Select { list: control, .. }
        | Action::Set { field: control, .. }
        | Action::Replace { field: control, .. }
        | Action::Upload { field: control, .. } => Some(&mut control.areas),
        _ => None,
    }
}

fn plain_action(cursor: &mut Cursor<'_>) -> Option<Action> {
    if cursor.any_of(&["after a reload", "reload the page", "reload"]).is_some() {
        return Some(Action::Reload);
    }
    if cursor.any_of(&["double-click", "double click"]).is_some() {
        cursor.words("on");
        return control(cursor).map(Action::DoubleClick);
    }
    match cursor.word()?.to_ascii_lowercase().as_str() {
        "open" if cursor.words("the page").is_some() => Some(Action::Open(None)),
        "open" => Some(Action::Open(Some(path(cursor)?))),
        "click" => {
            cursor.words("on");
            control(cursor).map(Action::Click)
        }
        "hover" => {
            cursor.any_of(&["over", "on"]);
            control(cursor).map(Action::Hover)
        }
        "type" | "enter" => {
            text_in_control(cursor).map(|(text, field)| Action::Type { text, field })
        }
        "select" | "choose" => match cursor.attempt(text_in_control) {
            Some((option, list)) => Some(Action::Select { option, list }),
            None => control(cursor).map(Action::Choose),
        },
        "set" | "change" => {
            Some(Action::Set { field: field_before(cursor, "to")?, value: text(cursor)? })
        }
        "fill" => {
            cursor.words("in");
            Some(Action::Set { field: field_before(cursor, "with")?, value: text(cursor)? })
        }
        "replace" => cursor.attempt(replace_part).or_else(|| replace_all(cursor)),
        "clear" => {
            let field = cursor.attempt(control).or_else(|| field_before(cursor, "field"))?;
            Some(Action::Type { text: Template::default(), field })
        }
        "tick" | "check" => control(cursor).map(Action::Tick),
        "untick" | "uncheck" => control(cursor).map(Action::Untick),
        "press" => keys(cursor).map(Action::Press),
        "scroll" => {
            cursor.words("to")?;
            text(cursor).map(Action::Scroll)
        }
        "drag" => {
            let source = control(cursor)?;
            cursor.any_of(&["to", "onto"])?;
            Some(Action::Drag { source, target: control(cursor)? })
        }
        "upload" => {
            let file = text(cursor)?;
            cursor.any_of(&["to", "in", "into"])?;
            Some(Action::Upload { file, field: control(cursor)? })
        }
        "dismiss" => cursor.words("the confirmation").map(|()| Action::Dismiss),
        _ => None,
    }
}

/// `"Ann" in "Name"`.
fn text_in_control(cursor: &mut Cursor<'_>) -> Option<(Template, Control)> {
    let text = text(cursor)?;
    cursor.any_of(&["in", "into", "from"])?;
    Some((text, control(cursor)?))
}

/// `"Ann" with "Bo" in "Name"`, `"Ann" in "Name" with "Bo"`.
fn replace_part(cursor: &mut Cursor<'_>) -> Option<Action> {
    let old = text(cursor)?;
    if cursor.words("with").is_some() {
        return text_in_control(cursor).map(|(new, field)| Action::Replace { old, new, field });
    }
    cursor.words("in")?;
    Some(Action::Replace { old, field: field_before(cursor, "with")?, new: text(cursor)? })
}

/// `"Name" with "Bo"`, `the text in "Name" with "Bo"`.
fn replace_all(cursor: &mut Cursor<'_>) -> Option<Action> {
    cursor.attempt(|cursor| {
        cursor.any_of(&["the text", "the value", "the contents", "the content"])?;
        cursor.any_of(&["in", "of"])
    });
    Some(Action::Set { field: field_before(cursor, "with")?, value: text(cursor)? })
}

/// `Enter`, or `Ctrl+Shift+K`, which it gives as `Control+Shift+K`.
fn keys(cursor: &mut Cursor<'_>) -> Option<String> {
    let mut keys = String::new();
    while let Some(held) = cursor.attempt(|cursor| {
        let (held, _) = MODIFIERS.iter().find(|(_, words)| cursor.any_of(words).is_some())?;
        cursor.mark(&['+']).map(|()| held)
    }) {
        keys += &format!("{held}+");
    }
    if let Some(key) = KEYS.into_iter().find(|key| cursor.words(key).is_some()) {
        return Some(keys + key);
    }
    // Alone, a letter could be the "a" of "Press a button".
    let is_letter = |word: &&str| word.len() == 1 && !keys.is_empty();
    let letter = cursor.word().filter(is_letter)?.to_ascii_uppercase();
    Some(keys + &letter)
}
