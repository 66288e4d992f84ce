//! Reads the checks of a ui step.

use super::controls::{areas, control, part_of_page, path, text};
use super::model::{Area, Gone, UiCheck};
use crate::phrases::cursor::Cursor;
use crate::request::Request;
use crate::template::Template;

const NUMBERS: [&str; 11] =
    ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];

/// Before a text, these would claim more than that it is shown, or the opposite.
const NO_NOUNS: [&str; 34] = [
    "not", "never", "neither", "nothing", "without", "only", "just", "exactly", "either", "both",
    "all", "first", "last", "single", "zero", "another", "twice", "red", "green", "blue", "yellow",
    "orange", "grey", "gray", "bold", "hidden", "empty", "button", "link", "tab", "field",
    "heading", "dialog", "checkbox",
];

/// The first that fits wins.
const PARSERS: [fn(&mut Cursor<'_>) -> Option<UiCheck>; 8] =
    [rows, shows, dialog, heading, address, sends, from_the_browser, control_check];

pub(super) fn check(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    PARSERS.iter().find_map(|parser| cursor.attempt(parser))
}

/// `Wait until "Saved" appears`, `Wait for the table to show 2 rows`. Every check waits, so this
/// only makes an absence one of the end.
pub(super) fn wait_until(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    cursor.any_of(&["wait until", "wait for"])?;
    let mut check = check(cursor)?;
    if let UiCheck::DoesNotShow { gone, .. } | UiCheck::DoesNotAppear(_, gone) = &mut check {
        *gone = Gone::InTheEnd;
    }
    Some(check)
}

/// `The table has 3 rows`.
fn rows(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    let table = part_of_page(cursor).filter(|part| matches!(part, Area::Table(_)))?;
    let mut areas = areas(cursor);
    areas.push(table);
    cursor.words("still");
    cursor.any_of(&["has", "shows", "to have", "to show"])?;
    let count = match NUMBERS.iter().position(|word| cursor.words(word).is_some()) {
        Some(count) => count,
        None => cursor.number()?.parse().ok()?,
    };
    cursor.any_of(&["rows", "row"])?;
    Some(UiCheck::Rows { count, areas })
}

/// `The page shows "A" and "B"`, `The row of "A" does not show "B"`.
fn shows(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    let mut within = Vec::new();
    if cursor.words("the page").is_none() {
        within.push(part_of_page(cursor)?);
    }
    cursor.words("still");
    let gone = absence(cursor, "does not show", &["no longer shows"]);
    if gone.is_none() {
        cursor.any_of(&["shows", "to show"])?;
    }
    // A list holds things of one kind, so a word before the text can only be that kind.
    let is_list = matches!(within[..], [Area::List | Area::Table(_)]);
    let mut texts = vec![if is_list { named_text(cursor)? } else { shown_text(cursor)? }];
    while gone.is_none()
        && let Some(next) =
            cursor.attempt(|cursor| cursor.words("before").and_then(|()| text(cursor)))
    {
        texts.push(next);
    }
    let is_order = texts.len() > 1;
    let joint = if gone.is_some() { "or" } else { "and" };
    while !is_order && let Some(text) = cursor.attempt(|cursor| next_in_list(cursor, joint)) {
        texts.push(text);
    }
    within.extend(areas(cursor));
    Some(match gone {
        Some(gone) => UiCheck::DoesNotShow { texts, gone, areas: within },
        None if is_order => UiCheck::Order { texts, areas: within },
        None => UiCheck::Shows { texts, areas: within },
    })
}

fn absence(cursor: &mut Cursor<'_>, throughout: &str, in_the_end: &[&str]) -> Option<Gone> {
    if cursor.words(throughout).is_some() {
        return Some(Gone::Throughout);
    }
    cursor.any_of(in_the_end).map(|()| Gone::InTheEnd)
}

/// A text, or `the phone "555-0100"`. With no article, the word could be a verb or an adjective.
fn shown_text(cursor: &mut Cursor<'_>) -> Option<Template> {
    let mut ahead = *cursor;
    if ahead.words("the").is_some() { named_text(cursor) } else { text(cursor) }
}

/// A text, which one noun may introduce: `invoice "INV-1"`.
fn named_text(cursor: &mut Cursor<'_>) -> Option<Template> {
    if let Some(text) = text(cursor) {
        return Some(text);
    }
    cursor.any_of(&["the", "an", "a"]);
    let noun = cursor.word()?.to_lowercase();
    let is_claim = NO_NOUNS.contains(&&*noun)
        || NUMBERS.contains(&&*noun)
        || noun.ends_with("ed")
        || noun.starts_with(|c: char| c.is_ascii_digit());
    let text = text(cursor).filter(|_| !is_claim)?;
    // In `a new "Save" button`, the word was no noun.
    let mut after = *cursor;
    after.any_of(&NO_NOUNS).is_none().then_some(text)
}

/// `, "B"` or `and "B"`.
fn next_in_list(cursor: &mut Cursor<'_>, joint: &str) -> Option<Template> {
    let after_comma = cursor.rest.strip_prefix(',');
    cursor.rest = after_comma.unwrap_or(cursor.rest);
    if cursor.words(joint).is_none() && after_comma.is_none() {
        return None;
    }
    // In `shows "A" and "B" is empty`, the second text starts a check of its own.
    let others: [fn(&mut Cursor<'_>) -> Option<UiCheck>; 3] =
        [control_check, from_the_browser, dialog];
    if others.iter().any(|other| other(&mut cursor.clone()).is_some()) {
        return None;
    }
    shown_text(cursor)
}

/// `The dialog "Delete it?" opens`, `The dialog closes`.
fn dialog(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    cursor.words("the dialog")?;
    if cursor.any_of(&["closes", "to close"]).is_some() {
        return Some(UiCheck::DialogCloses);
    }
    let texts = vec![text(cursor)?];
    cursor.any_of(&["opens", "to open"])?;
    Some(UiCheck::Shows { texts, areas: vec![Area::Dialog] })
}

/// `The browser asks "Sure?"`, `The file "a.csv" is downloaded`, `The download contains "A"`.
fn from_the_browser(cursor: &mut Cursor<'_>) -> Option<UiCheck> {
    if cursor.words("the browser asks").is_some() {
        return text(cursor).map(UiCheck::Asks);
    }
    if cursor.words("the download contains").is_some() {
        return text(cursor).map(UiCheck::DownloadContains);
    }
    cursor.words("the file")?;
    let name = text(cursor)?;
    cursor.words("is downloaded").map(|()| UiCheck::Downloaded(name))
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
    if cursor.any_of(&["appears", "still appears", "to appear"]).is_some() {
        control.areas.splice(..0, areas(cursor));
        return Some(UiCheck::Appears(control));
    }
    let in_the_end = ["no longer appears", "disappears", "to disappear", "is gone"];
    if let Some(gone) = absence(cursor, "does not appear", &in_the_end) {
        control.areas.splice(..0, areas(cursor));
        return Some(UiCheck::DoesNotAppear(control, gone));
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
        ("selected", _) => Some(UiCheck::Selected { control, is_selected: !is_negated }),
        ("pressed", _) => Some(UiCheck::Pressed { control, is_pressed: !is_negated }),
        _ => None,
    }
}
