//! The built-in Actions and checks of a ui step.

use runbook_core::diagnostic::Span;

use super::phrases::{Cursor, Phrase};
use super::{Pattern, Request, Template};

/// Something on the page, by the name that a user sees.
#[derive(Debug, Clone, PartialEq)]
pub struct Control {
    /// With none, as in "the checkbox", it is the only one of its kind in its scope.
    pub name: Option<Template>,
    /// What the text calls it. The verb picks the kind where it does not.
    pub noun: Option<Noun>,
    pub scopes: Vec<Scope>,
}

/// The words for a kind of [`Control`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Noun {
    Clickable,
    Field,
    Checkbox,
}

/// A part of the page.
#[derive(Debug, Clone, PartialEq)]
pub enum Scope {
    Under(Template),
    Row(Template),
    Dialog,
}

/// Something that the user does.
#[derive(Debug, Clone)]
pub enum Action {
    /// With no path, the step's `Page:`.
    Open(Option<Template>),
    Click(Control),
    Type(Template, Control),
    Select(Template, Control),
    Tick(Control, bool),
    Press(&'static str),
    Reload,
    Scroll(Template),
}

/// Something that the user sees.
#[derive(Debug, Clone)]
pub enum Sight {
    /// Each text, and whether it is to be there.
    Shows(Vec<Template>, Vec<Scope>, bool),
    Appears(Control, bool),
    Heading(Template),
    Holds(Control, Template),
    Checked(Control, bool),
    Disabled(Control, bool),
    At(Template),
    /// A request to the mocked upstream during the step, and what its body holds.
    Sends(Box<Request>, Option<Pattern>),
    /// With no request, none at all.
    SendsNo(Option<Box<Request>>),
}

impl Action {
    /// What it acts on.
    pub fn control(&self) -> Option<&Control> {
        match self {
            Self::Click(control)
            | Self::Type(_, control)
            | Self::Select(_, control)
            | Self::Tick(control, _) => Some(control),
            Self::Open(_) | Self::Press(_) | Self::Reload | Self::Scroll(_) => None,
        }
    }
}

impl Sight {
    /// Whether it would hold on an empty page.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Shows(.., false) | Self::Appears(_, false) | Self::SendsNo(_))
    }

    /// Whether it says that `control` cannot be used.
    pub fn rules_out(&self, control: &Control) -> bool {
        matches!(self, Self::Appears(own, false) | Self::Disabled(own, true) if own.name == control.name)
    }
}

/// A route such as `/users/{id}` or `/users/[id]`, with each parameter as a name.
pub fn route(text: &str) -> Template {
    // In a query, as in `?filter[status]=open`, square brackets are text.
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let text = path.replace('[', "<").replace(']', ">") + query;
    Template::new(&text.replace('{', "<").replace('}', ">"))
}

pub(super) fn phrase<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let sight = |cursor: &mut Cursor<'t>| {
        [shows, heading, address, sends, of_control]
            .into_iter()
            .find_map(|parser| cursor.attempt(parser))
    };
    cursor.attempt(action).map(Phrase::Action).or_else(|| sight(cursor).map(Phrase::Sight))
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

fn scope(cursor: &mut Cursor<'_>) -> Option<Scope> {
    if cursor.words("in the dialog").is_some() {
        Some(Scope::Dialog)
    } else if cursor.words("in the row of").is_some() {
        text(cursor).map(Scope::Row)
    } else {
        cursor.any_of(&["under", "next to"]).and_then(|()| text(cursor)).map(Scope::Under)
    }
}

/// A sentence goes from the inside out, and a search from the outside in.
fn scopes(cursor: &mut Cursor<'_>) -> Vec<Scope> {
    let mut scopes: Vec<_> = std::iter::from_fn(|| cursor.attempt(scope)).collect();
    scopes.reverse();
    scopes
}

fn control(cursor: &mut Cursor<'_>) -> Option<Control> {
    const NOUNS: [(&[&str], Noun); 3] = [
        (&["button", "link", "tab"], Noun::Clickable),
        (&["field", "box", "list"], Noun::Field),
        (&["checkbox", "switch"], Noun::Checkbox),
    ];
    cursor.words("the");
    let name = text(cursor);
    let noun = NOUNS.iter().find_map(|(words, noun)| cursor.any_of(words).map(|()| *noun));
    let scopes = scopes(cursor);
    (name.is_some() || noun.is_some() && !scopes.is_empty()).then_some(Control {
        name,
        noun,
        scopes,
    })
}

fn action(cursor: &mut Cursor<'_>) -> Option<Action> {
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
    if cursor.any_of(&["after a reload", "reload the page", "reload"]).is_some() {
        return Some(Action::Reload);
    }
    let value_in = |cursor: &mut Cursor<'_>| {
        let value = text(cursor)?;
        cursor.any_of(&["in", "into", "from"])?;
        Some((value, control(cursor)?))
    };
    Some(match cursor.word()?.to_ascii_lowercase().as_str() {
        "open" if cursor.words("the page").is_some() => Action::Open(None),
        "open" => Action::Open(Some(path(cursor)?)),
        "click" => Action::Click(control(cursor)?),
        "type" => value_in(cursor).map(|(value, field)| Action::Type(value, field))?,
        "select" => value_in(cursor).map(|(value, list)| Action::Select(value, list))?,
        "tick" | "check" => Action::Tick(control(cursor)?, true),
        "untick" | "uncheck" => Action::Tick(control(cursor)?, false),
        "press" => Action::Press(KEYS.into_iter().find(|key| cursor.words(key).is_some())?),
        "scroll" => Action::Scroll(cursor.words("to").and_then(|()| text(cursor))?),
        _ => return None,
    })
}

/// `The page shows "A" and "B"`, `The row of "A" does not show "B"`.
fn shows(cursor: &mut Cursor<'_>) -> Option<Sight> {
    let own = match cursor.words("the page") {
        Some(()) => None,
        None if cursor.words("the dialog").is_some() => Some(Scope::Dialog),
        None => Some(Scope::Row(cursor.words("the row of").and_then(|()| text(cursor))?)),
    };
    cursor.words("still");
    let is_there = cursor.any_of(&["does not show", "no longer shows"]).is_none();
    if is_there {
        cursor.words("shows")?;
    }
    let mut texts = vec![text(cursor)?];
    // In `shows "A" and "B" is empty`, the second text starts a check of its own.
    let further = |cursor: &mut Cursor<'_>| {
        let comma = cursor.rest.strip_prefix(',').map(|rest| cursor.rest = rest);
        cursor.words(if is_there { "and" } else { "or" }).or(comma)?;
        let mut own_check = *cursor;
        of_control(&mut own_check).is_none().then(|| text(cursor))?
    };
    texts.extend(std::iter::from_fn(|| cursor.attempt(further)));
    Some(Sight::Shows(texts, own.into_iter().chain(scopes(cursor)).collect(), is_there))
}

fn heading(cursor: &mut Cursor<'_>) -> Option<Sight> {
    cursor.words("the heading is").and_then(|()| text(cursor)).map(Sight::Heading)
}

fn address(cursor: &mut Cursor<'_>) -> Option<Sight> {
    cursor
        .any_of(&["the page redirects to", "redirects to", "the address is"])
        .and_then(|()| path(cursor))
        .map(Sight::At)
}

/// ``The page sends `POST /checks` ``, `The page sends no request`.
fn sends(cursor: &mut Cursor<'_>) -> Option<Sight> {
    cursor.words("the page sends")?;
    let request = |cursor: &mut Cursor<'_>| {
        let line = cursor.code()?;
        let span: Span = cursor.span_of(line);
        Request::from_line(line, span).ok().map(Box::new)
    };
    Some(match cursor.words("no") {
        Some(()) if cursor.words("request").is_some() => Sight::SendsNo(None),
        Some(()) => Sight::SendsNo(Some(request(cursor)?)),
        None => Sight::Sends(request(cursor)?, None),
    })
}

/// `"Save" appears`, `"Name" holds "Ann"`, `"Active" is still checked`.
fn of_control(cursor: &mut Cursor<'_>) -> Option<Sight> {
    let mut control = control(cursor)?;
    let is_there = match cursor.any_of(&["appears", "still appears"]) {
        Some(()) => Some(true),
        None => cursor.any_of(&["does not appear", "no longer appears"]).map(|()| false),
    };
    if let Some(is_there) = is_there {
        control.scopes.splice(..0, scopes(cursor));
        return Some(Sight::Appears(control, is_there));
    }
    if cursor.any_of(&["holds", "still holds"]).is_some() {
        return Some(Sight::Holds(control, text(cursor)?));
    }
    cursor.words("is")?;
    cursor.words("still");
    let is_so = cursor.words("not").is_none();
    Some(match cursor.word()?.to_ascii_lowercase().as_str() {
        "empty" if is_so => Sight::Holds(control, Template::default()),
        "checked" | "ticked" => Sight::Checked(control, is_so),
        "unchecked" | "unticked" => Sight::Checked(control, !is_so),
        "disabled" => Sight::Disabled(control, is_so),
        "enabled" => Sight::Disabled(control, !is_so),
        _ => return None,
    })
}
