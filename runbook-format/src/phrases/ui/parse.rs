//! Reads the phrases of a ui step.

use super::model::{Action, Area, Control, Noun, UiCheck};
use crate::phrases::common::{LeadIn, ReadBackPhrase};
use crate::phrases::cursor::Cursor;
use crate::request::Request;
use crate::template::Template;

const NOUNS: [(&[&str], Noun); 3] = [
    (&["button", "link", "tab"], Noun::Clickable),
    (&["field", "box", "list"], Noun::Field),
    (&["checkbox", "switch"], Noun::Checkbox),
];

const KEYS: [&str; 11] = [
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
];

/// A built-in phrase of a ui step.
pub(crate) enum UiPhrase {
    Action(Action),
    Check(UiCheck),
    ReadBack(ReadBackPhrase),
    LeadIn(LeadIn),
}

type Parser = fn(&mut Cursor<'_>) -> Option<UiPhrase>;

/// The first that fits wins.
const PARSERS: [Parser; 8] = [
    |cursor| action(cursor).map(UiPhrase::Action),
    |cursor| shows(cursor).map(UiPhrase::Check),
    |cursor| heading(cursor).map(UiPhrase::Check),
    |cursor| address(cursor).map(UiPhrase::Check),
    |cursor| sends(cursor).map(UiPhrase::Check),
    |cursor| control_check(cursor).map(UiPhrase::Check),
    |cursor| ReadBackPhrase::read(cursor).map(UiPhrase::ReadBack),
    |cursor| LeadIn::read(cursor).map(UiPhrase::LeadIn),
];

impl UiPhrase {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        PARSERS.iter().find_map(|parser| cursor.attempt(parser))
    }
}

/// A route such as `/users/{id}` or `/users/[id]`, with each parameter as a name.
pub fn route(text: &str) -> Template {
    // In a query, as in `?filter[status]=open`, square brackets are text.
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let text = path.replace('[', "<").replace(']', ">") + query;
    Template::new(&text.replace('{', "<").replace('}', ">"))
}

fn text(cursor: &mut Cursor<'_>) -> Option<Template> {
    cursor.quoted().map(Template::new)
}

/// `/signin`, with or without backticks.
fn path(cursor: &mut Cursor<'_>) -> Option<Template> {
    let written = cursor.quoted().or_else(|| {
        let rest = cursor.rest.trim_start();
        let word = rest.split(' ').next()?.trim_end_matches(['.', ',', ';']);
        cursor.rest = &rest[word.len()..];
        Some(word)
    });
    written.filter(|path| path.starts_with('/')).map(route)
}

fn area(cursor: &mut Cursor<'_>) -> Option<Area> {
    if cursor.words("in the dialog").is_some() {
        Some(Area::Dialog)
    } else if cursor.words("in the row of").is_some() {
        text(cursor).map(Area::Row)
    } else {
        cursor.any_of(&["under", "next to"])?;
        text(cursor).map(Area::Under)
    }
}

/// A sentence names them from the inside out, and a search needs them from the outside in.
fn areas(cursor: &mut Cursor<'_>) -> Vec<Area> {
    let mut areas = Vec::new();
    while let Some(area) = cursor.attempt(area) {
        areas.push(area);
    }
    areas.reverse();
    areas
}

fn control(cursor: &mut Cursor<'_>) -> Option<Control> {
    cursor.words("the");
    let name = text(cursor);
    let noun = NOUNS.iter().find_map(|(words, noun)| cursor.any_of(words).map(|()| *noun));
    let areas = areas(cursor);
    let is_identified = name.is_some() || noun.is_some() && !areas.is_empty();
    is_identified.then_some(Control { name, noun, areas })
}

/// `"Ann" in "Name"`.
fn text_in_control(cursor: &mut Cursor<'_>) -> Option<(Template, Control)> {
    let text = text(cursor)?;
    cursor.any_of(&["in", "into", "from"])?;
    Some((text, control(cursor)?))
}

fn action(cursor: &mut Cursor<'_>) -> Option<Action> {
    if cursor.any_of(&["after a reload", "reload the page", "reload"]).is_some() {
        return Some(Action::Reload);
    }
    match cursor.word()?.to_ascii_lowercase().as_str() {
        "open" if cursor.words("the page").is_some() => Some(Action::Open(None)),
        "open" => Some(Action::Open(Some(path(cursor)?))),
        "click" => control(cursor).map(Action::Click),
        "type" => text_in_control(cursor).map(|(text, field)| Action::Type { text, field }),
        "select" => text_in_control(cursor).map(|(option, list)| Action::Select { option, list }),
        "tick" | "check" => control(cursor).map(Action::Tick),
        "untick" | "uncheck" => control(cursor).map(Action::Untick),
        "press" => KEYS.into_iter().find(|key| cursor.words(key).is_some()).map(Action::Press),
        "scroll" => {
            cursor.words("to")?;
            text(cursor).map(Action::Scroll)
        }
        _ => None,
    }
}

/// `The page shows "A" and "B"`, `The row of "A" does not show "B"`.
fn shows(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    let mut within = Vec::new();
    if cursor.words("the dialog").is_some() {
        within.push(Area::Dialog);
    } else if cursor.words("the row of").is_some() {
        within.push(Area::Row(text(cursor)?));
    } else {
        cursor.words("the page")?;
    }
    cursor.words("still");
    let is_absence = cursor.any_of(&["does not show", "no longer shows"]).is_some();
    if !is_absence {
        cursor.words("shows")?;
    }
    let mut texts = vec![text(cursor)?];
    let joint = if is_absence { "or" } else { "and" };
    while let Some(text) = cursor.attempt(|cursor| next_in_list(cursor, joint)) {
        texts.push(text);
    }
    within.extend(areas(cursor));
    if is_absence {
        Some(UiCheck::DoesNotShow { texts, areas: within })
    } else {
        Some(UiCheck::Shows { texts, areas: within })
    }
}

/// `, "B"` or `and "B"`.
fn next_in_list(cursor: &mut Cursor<'_>, joint: &str) -> Option<Template> {
    let after_comma = cursor.rest.strip_prefix(',');
    cursor.rest = after_comma.unwrap_or(cursor.rest);
    if cursor.words(joint).is_none() && after_comma.is_none() {
        return None;
    }
    // In `shows "A" and "B" is empty`, the second text starts a check of its own.
    if control_check(&mut cursor.clone()).is_some() {
        return None;
    }
    text(cursor)
}

fn heading(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    cursor.words("the heading is")?;
    text(cursor).map(UiCheck::Heading)
}

fn address(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    cursor.any_of(&["the page redirects to", "redirects to", "the address is"])?;
    path(cursor).map(UiCheck::Address)
}

/// ``The page sends `POST /checks` ``, `The page sends no request`.
fn sends(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    cursor.words("the page sends")?;
    let is_absence = cursor.words("no").is_some();
    if is_absence && cursor.words("request").is_some() {
        return Some(UiCheck::SendsNo(None));
    }
    let line = cursor.code()?;
    let request = Request::from_written_line(line, cursor.span_of(line)).ok();
    let request = Box::new(request.filter(|request| request.service.is_none())?);
    if is_absence {
        Some(UiCheck::SendsNo(Some(request)))
    } else {
        Some(UiCheck::Sends { request, body: None })
    }
}

/// `"Save" appears`, `"Name" holds "Ann"`, `"Active" is still checked`.
fn control_check(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    let mut control = control(cursor)?;
    if cursor.any_of(&["appears", "still appears"]).is_some() {
        control.areas.splice(..0, areas(cursor));
        return Some(UiCheck::Appears(control));
    }
    if cursor.any_of(&["does not appear", "no longer appears"]).is_some() {
        control.areas.splice(..0, areas(cursor));
        return Some(UiCheck::DoesNotAppear(control));
    }
    if cursor.any_of(&["holds", "still holds"]).is_some() {
        return Some(UiCheck::Holds { field: control, text: text(cursor)? });
    }
    cursor.words("is")?;
    cursor.words("still");
    let is_negated = cursor.words("not").is_some();
    match (cursor.word()?.to_ascii_lowercase().as_str(), is_negated) {
        ("empty", false) => Some(UiCheck::Holds { field: control, text: Template::default() }),
        ("checked" | "ticked", false) | ("unchecked" | "unticked", true) => {
            Some(UiCheck::Checked(control))
        }
        ("checked" | "ticked", true) | ("unchecked" | "unticked", false) => {
            Some(UiCheck::Unchecked(control))
        }
        ("disabled", false) | ("enabled", true) => Some(UiCheck::Disabled(control)),
        ("disabled", true) | ("enabled", false) => Some(UiCheck::Enabled(control)),
        _ => None,
    }
}
