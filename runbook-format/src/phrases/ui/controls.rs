//! Reads what a ui phrase is about: a text, a path, a control or a part of the page.

use super::model::{Area, Control, Noun};
use crate::phrases::cursor::Cursor;
use crate::template::Template;

const NOUNS: [(&[&str], Noun); 3] = [
    (&["button", "link", "tab", "menu item"], Noun::Clickable),
    (&["field", "box", "list"], Noun::Field),
    (&["checkbox", "switch", "radio button"], Noun::Checkbox),
];

/// A route such as `/users/{id}` or `/users/[id]`, with each parameter as a name.
pub fn route(text: &str) -> Template {
    // In a query, as in `?filter[status]=open`, square brackets are text.
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let text = path.replace('[', "<").replace(']', ">") + query;
    Template::new(&text.replace('{', "<").replace('}', ">"))
}

pub(super) fn text(cursor: &mut Cursor<'_>) -> Option<Template> {
    cursor.quoted().map(Template::new)
}

/// `/signin`, with or without backticks.
pub(super) fn path(cursor: &mut Cursor<'_>) -> Option<Template> {
    let written = cursor.quoted().or_else(|| {
        let rest = cursor.rest.trim_start();
        let word = rest.split(' ').next()?.trim_end_matches(['.', ',', ';']);
        cursor.rest = &rest[word.len()..];
        Some(word)
    });
    written.filter(|path| path.starts_with('/')).map(route)
}

/// `the dialog`, `the row of "A"`, `the list`, `the Orders table`.
pub(super) fn part_of_page(cursor: &mut Cursor<'_>) -> Option<Area> {
    cursor.words("the")?;
    if cursor.words("dialog").is_some() {
        return Some(Area::Dialog);
    }
    if cursor.words("row of").is_some() {
        return text(cursor).map(Area::Row);
    }
    if cursor.words("list").is_some() {
        return Some(Area::List);
    }
    if cursor.words("table").is_some() {
        return Some(Area::Table(None));
    }
    // A word in small letters, as in "the first table", is no name.
    let capitalized = |word: &&str| word.starts_with(char::is_uppercase);
    let name = cursor.quoted().or_else(|| cursor.word().filter(capitalized))?;
    cursor.words("table")?;
    Some(Area::Table(Some(Template::new(name))))
}

fn area(cursor: &mut Cursor<'_>) -> Option<Area> {
    if cursor.words("in").is_some() {
        return part_of_page(cursor);
    }
    cursor.any_of(&["under", "next to"])?;
    text(cursor).map(Area::Under)
}

/// A sentence names them from the inside out, and a search needs them from the outside in.
pub(super) fn areas(cursor: &mut Cursor<'_>) -> Vec<Area> {
    let mut areas = Vec::new();
    while let Some(area) = cursor.attempt(area) {
        areas.push(area);
    }
    areas.reverse();
    areas
}

pub(super) fn control(cursor: &mut Cursor<'_>) -> Option<Control> {
    cursor.words("the");
    let (mut name, mut caption) = (text(cursor), None);
    let noun = NOUNS.iter().find_map(|(words, noun)| cursor.any_of(words).map(|()| *noun));
    let label = cursor.attempt(|cursor| {
        cursor.any_of(&["labelled", "labeled"])?;
        text(cursor)
    });
    if label.is_some() {
        caption = std::mem::replace(&mut name, label);
    }
    let areas = areas(cursor);
    let is_identified = name.is_some() || noun.is_some() && !areas.is_empty();
    is_identified.then_some(Control { name, is_bare: false, caption, noun, areas })
}

/// A control, or a field that up to three plain words name, as in `the phone`. The word `end`
/// follows, and is read too.
pub(super) fn field_before(cursor: &mut Cursor<'_>, end: &str) -> Option<Control> {
    if let Some(quoted) = cursor.attempt(control) {
        return cursor.words(end).map(|()| quoted);
    }
    cursor.words("the")?;
    let mut words = vec![cursor.word()?];
    while cursor
        .attempt(|cursor| {
            cursor.words("field");
            cursor.words(end)
        })
        .is_none()
    {
        words.push(cursor.word().filter(|_| words.len() < 3)?);
    }
    let name = Some(Template::literal(&words.join(" ")));
    Some(Control { name, is_bare: true, caption: None, noun: None, areas: Vec::new() })
}
