//! The built-in phrases of an api step, and the cursor that reads any phrase. Letter case does not matter outside backticks.

use std::time::Duration;

use http::StatusCode;
use runbook_core::diagnostic::Span;

use super::pattern::Modifier;
use super::prose::delimited_value;
use super::{Key, Path, Pattern, Rule, Shape, Statuses, Subject, Template, Test, Type, ui};
use crate::text::{Text, code_span, strip_any_case};
use crate::{Role, Surface};

/// A longer wait is a slip of the pen, and the clock's arithmetic has an end.
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) enum Phrase<'t> {
    Rule(Rule),
    Modifier(Modifier),
    Repeat(Duration),
    ReadBack {
        line: &'t str,
        account: Option<Role>,
        status: Statuses,
    },
    /// `with` or `with exactly`, before a `json` block.
    With {
        exactly: bool,
    },
    /// `The body is`, before a block of any kind.
    BodyIsBlock,
    Action(ui::Action),
    Sight(ui::Sight),
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    pub(super) rest: &'t str,
    paragraph: &'t Text,
}

type Parser = for<'t> fn(&mut Cursor<'t>) -> Option<Phrase<'t>>;

const PHRASES: [Parser; 13] = [
    comparison,
    with_header,
    no_header,
    no_key,
    count,
    no_body,
    order,
    other_items,
    exact_keys,
    read_back,
    repeat,
    arrives_within,
    before_block,
];

impl<'t> Cursor<'t> {
    /// `rest` is a slice of the paragraph.
    pub(super) fn new(paragraph: &'t Text, rest: &'t str) -> Self {
        Self { rest, paragraph }
    }

    pub(super) fn phrase(&mut self, surface: Surface) -> Option<Phrase<'t>> {
        let parsers: &[Parser] = match surface {
            Surface::Api => &PHRASES,
            Surface::Ui => &[ui::phrase, read_back, before_block],
        };
        parsers.iter().find_map(|&parser| self.attempt(parser))
    }

    pub(super) fn status(&mut self) -> Option<Statuses> {
        let first = self.status_code()?;
        let either = self.attempt(|cursor| {
            cursor.words("or")?;
            Statuses::either(first, cursor.status_code()?)
        });
        Some(either.unwrap_or(Statuses::one(first)))
    }

    /// `404`, also as in `status 404` and `404 Not Found`.
    fn status_code(&mut self) -> Option<StatusCode> {
        self.attempt(|cursor| {
            cursor.any_of(&["status", "HTTP"]);
            let digits = cursor.code().or_else(|| cursor.word())?;
            let status =
                digits.parse::<StatusCode>().ok().filter(|status| status.as_u16() < 600)?;
            status.canonical_reason().and_then(|reason| cursor.words(reason));
            Some(status)
        })
    }

    /// Moves on only if `parser` gives something.
    pub(super) fn attempt<T>(&mut self, parser: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        let found = parser(&mut trial)?;
        *self = trial;
        Some(found)
    }

    pub(super) fn words(&mut self, words: &str) -> Option<()> {
        let rest = strip_any_case(self.rest.trim_start(), words)?;
        (!rest.starts_with(char::is_alphanumeric)).then(|| self.rest = rest)
    }

    pub(super) fn any_of(&mut self, choices: &[&str]) -> Option<()> {
        choices.iter().find_map(|words| self.words(words))
    }

    pub(super) fn word(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '-');
        Some(&text[..text.len() - self.rest.len()]).filter(|word| !word.is_empty())
    }

    pub(super) fn code(&mut self) -> Option<&'t str> {
        let (inner, rest) = code_span(self.rest.trim_start())?;
        self.rest = rest;
        Some(inner)
    }

    /// What stands in double quotes or backticks.
    pub(super) fn quoted(&mut self) -> Option<&'t str> {
        let text = Some(self.rest.trim_start()).filter(|text| !text.starts_with('<'))?;
        let (inner, length) = delimited_value(text)?;
        self.rest = &text[length..];
        Some(inner)
    }

    /// A JSON string, `true`, `false` or `null` that stands in no backticks.
    fn literal(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        let read = if text.starts_with('"') {
            self.quoted()
        } else {
            self.word().filter(|word| ["true", "false", "null"].contains(word))
        };
        read.map(|_| &text[..text.len() - self.rest.len()])
    }

    fn path(&mut self) -> Option<Path> {
        self.code().map(Path::new)
    }

    fn header(&mut self) -> Option<http::HeaderName> {
        let name = self.code()?.trim().parse().ok()?;
        self.words("header")?;
        Some(name)
    }

    fn duration(&mut self) -> Option<Duration> {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let amount: f64 = text[..text.len() - self.rest.len()].parse().ok()?;
        let seconds = match self.word()?.to_ascii_lowercase().as_str() {
            "ms" | "millisecond" | "milliseconds" => amount / 1000.0,
            "s" | "second" | "seconds" => amount,
            "minute" | "minutes" => amount * 60.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(seconds).ok().filter(|&wait| wait <= MAX_WAIT)
    }

    pub(super) fn span_of(&self, part: &str) -> Span {
        self.paragraph.span_of(part)
    }
}

/// ``The `ETag` header is `"v1"` ``, ``The body contains `pong` ``, `` `total` is less than `5` ``.
fn comparison<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let subject = if cursor.words("the body").is_some() {
        Subject::Body
    } else if cursor.words("the text between").is_some() {
        let start = cursor.code().filter(|_| cursor.words("and").is_some())?;
        Subject::Between(start.into(), cursor.code()?.into())
    } else if cursor.words("the").is_some() {
        Subject::Header(cursor.header()?)
    } else {
        Subject::Path(cursor.path()?)
    };
    let tests = [
        ("contains", Test::Contains as fn(Template) -> Test),
        ("does not contain", Test::Lacks),
        ("starts with", Test::StartsWith),
        ("differs from", Test::DiffersFrom),
        ("is greater than", Test::GreaterThan),
        ("is less than", Test::LessThan),
    ];
    let test = match tests.into_iter().find(|(words, _)| cursor.words(words).is_some()) {
        Some((_, test)) => test(Template::of_phrase(cursor.code()?)),
        None => {
            cursor.words("is")?;
            let value = cursor
                .code()
                .or_else(|| cursor.literal().filter(|_| matches!(subject, Subject::Path(_))))?;
            Test::Is(match subject {
                Subject::Path(_) => Pattern::from_value(value, cursor.span_of(value)),
                _ => Pattern::from_template(Template::of_phrase(value), cursor.span_of(value)),
            })
        }
    };
    let is_absent = matches!(test, Test::Is(Pattern { shape: Shape::Type(Type::Absent), .. }));
    Some(Phrase::Rule(match subject {
        Subject::Header(name) if is_absent => Rule::NoHeader(name),
        Subject::Path(mut path) if is_absent => match path.0.pop()? {
            Key::Named(key) => Rule::NoKey(path, Template::new(&key)),
            Key::Each => return None,
        },
        subject => Rule::Compare(subject, test),
    }))
}

/// ``with the header `Retry-After: 5` ``.
fn with_header<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.words("with the header")?;
    let (name, value) = cursor.code()?.split_once(':')?;
    let pattern = Pattern::from_template(Template::new(value.trim()), cursor.span_of(value));
    Some(Phrase::Rule(Rule::Compare(Subject::Header(name.trim().parse().ok()?), Test::Is(pattern))))
}

/// ``There is no `Link` header``.
fn no_header<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.words("there is no")?;
    Some(Phrase::Rule(Rule::NoHeader(cursor.header()?)))
}

/// `` `data` has no `embargo` key``, ``No item of `data` has a `status` key``.
fn no_key<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let of_items = cursor.words("no item of").is_some();
    let mut path = cursor.words("the body").map(|()| Path::default()).or_else(|| cursor.path())?;
    cursor.any_of(if of_items { &["has a", "has an"] } else { &["has no"] })?;
    path.0.extend(of_items.then_some(Key::Each));
    let key = Template::new(cursor.code()?);
    cursor.words("key")?;
    Some(Phrase::Rule(Rule::NoKey(path, key)))
}

/// `` `items` has 2 items``.
fn count<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let path = cursor
        .any_of(&["the list", "the body"])
        .map(|()| Path::default())
        .or_else(|| cursor.path())?;
    cursor.words("has")?;
    let count = cursor.words("no").map(|()| 0).or_else(|| cursor.word()?.parse().ok())?;
    cursor.any_of(&["items", "item"])?;
    Some(Phrase::Rule(Rule::Count(path, count)))
}

fn no_body<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.any_of(&["with no body", "there is no body", "the body is empty", "no body"])?;
    Some(Phrase::Rule(Rule::NoBody))
}

/// ``The order of `data` does not matter``.
fn order<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.words("the order")?;
    let path = if cursor.words("of").is_some() { Some(cursor.path()?) } else { None };
    cursor.any_of(&["does not matter", "doesn't matter", "doesn’t matter"])?;
    Some(Phrase::Modifier(Modifier::AnyOrder(path)))
}

/// `` `data` may hold other items``.
fn other_items<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let path = if cursor.any_of(&["the list", "the body"]).is_some() {
        None
    } else {
        Some(cursor.path()?)
    };
    cursor.words("may hold other items")?;
    Some(Phrase::Modifier(Modifier::OtherItems(path)))
}

fn exact_keys<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    const COUNTS: [&str; 9] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    cursor.words("the body has")?;
    let exactly = cursor.words("no other").is_none();
    if exactly {
        cursor.words("exactly these")?;
    }
    let count = COUNTS.iter().position(|word| exactly && cursor.words(word).is_some());
    cursor.words("keys")?;
    Some(Phrase::Modifier(Modifier::NoOtherKeys(count.map(|place| place + 2))))
}

/// ``Read-back: `GET /invoices/<id>` as admin returns 200``.
fn read_back<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.any_of(&["read-back", "read back", "readback"])?;
    cursor.rest = cursor.rest.trim_start().strip_prefix(':')?;
    let line = cursor.code()?;
    let account = match cursor.words("as") {
        Some(()) => Some(Role::new(cursor.code().or_else(|| cursor.word())?)),
        None => None,
    };
    cursor.any_of(&["then", "still"]);
    cursor.words("returns")?;
    Some(Phrase::ReadBack { line, account, status: cursor.status()? })
}

fn repeat<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.words("repeat the request for up to")?;
    Some(Phrase::Repeat(cursor.duration()?))
}

fn arrives_within<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    cursor.words("the response arrives within")?;
    Some(Phrase::Rule(Rule::Within(cursor.duration()?)))
}

/// The words that end a paragraph and lead into a block.
fn before_block<'t>(cursor: &mut Cursor<'t>) -> Option<Phrase<'t>> {
    let phrase = match cursor.words("with") {
        Some(()) => {
            Phrase::With { exactly: cursor.any_of(&["exactly these keys", "exactly"]).is_some() }
        }
        None => cursor.words("the body is").map(|()| Phrase::BodyIsBlock)?,
    };
    matches!(cursor.rest.trim(), "" | ":").then_some(phrase)
}
