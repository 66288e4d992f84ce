//! Finds checks in text that nothing reads: a note, or the prose of a section.

use std::ops::Range;

use crate::phrases::api::ApiPhrase;
use crate::phrases::ui::UiPhrase;
use crate::phrases::{Cursor, delimited_value, flow, skip_outbound_phrase};
use crate::text::{Text, code_span, has_note_label, strip_any_case};
use crate::words::Keyword;
use crate::{Outcome, Surface};

/// Something that reads as a check.
pub(super) struct Buried {
    /// What to call it, such as "read-back".
    pub(super) kind: &'static str,
    /// In the paragraph.
    pub(super) range: Range<usize>,
}

/// The first built-in check, read-back, role line or table in this stretch of `text`.
///
/// A check counts only where it fills a whole clause, so "it fails when `id` is `7`" is prose.
pub(super) fn find_check(
    text: &Text,
    stretch: Range<usize>,
    surface: Surface,
    upstreams: &[String],
) -> Option<Buried> {
    let all = &text.as_str()[..stretch.end];
    let is_note = has_note_label(&all[stretch.start..]);
    let mut at = stretch.start;
    while let Some(first) = all[at..].chars().next() {
        let (before, rest) = (&all[stretch.start..at], &all[at..]);
        let buried = |kind, length| Some(Buried { kind, range: at..at + length });
        if before.is_empty() || before.ends_with([' ', '(']) {
            if let Some(length) = read_back_label(rest) {
                return buried("read-back", length);
            }
            if rest.starts_with('|') && is_table(rest) {
                return buried("table", rest.len());
            }
            if starts_clause(before) || text.starts_line(at) {
                if let Some(length) = role_line(rest) {
                    return buried("role line", length);
                }
                if let Some((kind, length)) = flow_phrase(rest)
                    && ends_clause(text, at + length, all)
                {
                    return buried(kind, length);
                }
                let length = check_length(Cursor::new(text, rest), surface, upstreams);
                if let Some(length) = length.filter(|length| ends_clause(text, at + length, all))
                    && (is_note || !describes_data(&rest[..length]))
                {
                    return buried("check", length);
                }
            }
        }
        at += delimited_value(rest).map_or(first.len_utf8(), |(_, length)| length);
    }
    None
}

/// In a section, "`alice` exists" and "`orders` is empty" say what the app holds, not what a reply does.
fn describes_data(phrase: &str) -> bool {
    const STATES: [&str; 4] = ["exists", "does not exist", "is empty", "is not empty"];
    let phrase = strip_any_case(phrase, "the ").unwrap_or(phrase);
    code_span(phrase).is_some_and(|(name, state)| {
        !name.starts_with(['$', '/']) && STATES.contains(&state.trim())
    })
}

fn starts_clause(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty()
        || before.ends_with(['.', '!', '?', ';', ':', ',', '-', '–', '—', '('])
        || [" and", " then", " also", " but"].iter().any(|joint| before.ends_with(joint))
}

fn ends_clause(text: &Text, end: usize, all: &str) -> bool {
    let rest = &all[end..];
    rest.trim().is_empty()
        || rest.starts_with(['.', '!', ';', ',', ':', ')'])
        || rest.starts_with(" and ")
        || text.starts_line(end + 1)
}

fn check_length(mut cursor: Cursor<'_>, surface: Surface, upstreams: &[String]) -> Option<usize> {
    let before = cursor.rest.len();
    if cursor
        .attempt(|it| skip_outbound_phrase(it).filter(|name| upstreams.contains(name)))
        .is_some()
    {
        return Some(before - cursor.rest.len());
    }
    let is_ui_check = surface == Surface::Ui
        && cursor
            .attempt(|it| matches!(UiPhrase::read(it)?, UiPhrase::Check(_)).then_some(()))
            .is_some();
    let is_check = is_ui_check || !matches!(ApiPhrase::read(&mut cursor)?, ApiPhrase::LeadIn(_));
    is_check.then(|| before - cursor.rest.len())
}

/// What to call the phrase of [`flow`] that `text` starts with, and its length.
fn flow_phrase(text: &str) -> Option<(&'static str, usize)> {
    let (kind, rest) = flow::strip(text, |cursor| {
        let wait = cursor.attempt(flow::wait).map(|_| "wait");
        wait.or_else(|| cursor.attempt(flow::for_each_row).map(|()| "table"))
            .or_else(|| flow::include(cursor).map(|_| "`Include`"))
    })?;
    Some((kind, text.len() - rest.len()))
}

fn read_back_label(text: &str) -> Option<usize> {
    let labels = ["read-back:", "read back:", "readback:"];
    labels.iter().find(|label| strip_any_case(text, label).is_some()).map(|label| label.len())
}

/// The length of `viewer: denied` or `editor, viewer in foreign: denied`, where the sentence ends there or
/// goes on with a status.
pub(super) fn role_line(text: &str) -> Option<usize> {
    let (head, tail) = text.split_once(": ")?;
    let (role, cases) = head.split_once(" in ").unwrap_or((head, ""));
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_`".contains(c));
    if role.is_empty()
        || role.eq_ignore_ascii_case("note")
        || !role.split(", ").all(is_name)
        || !cases.split(", ").all(is_name)
    {
        return None;
    }
    let rest = Outcome::WORDS.iter().find_map(|word| strip_any_case(tail, word))?;
    let ends_here = rest.is_empty()
        || rest.starts_with(['.', ','])
        || rest.trim_start().starts_with(|c: char| c.is_ascii_digit());
    ends_here.then(|| text.len() - rest.len())
}

/// A table has a row of dashes under its head.
fn is_table(text: &str) -> bool {
    let is_rule = |cell: &str| cell.contains('-') && cell.chars().all(|c| "-: ".contains(c));
    text.split('|').any(is_rule)
}

/// Each status that `text` says a response has, as in "returns 404", with its place in `text`.
pub(super) fn stated_statuses(text: &str) -> Vec<(u16, &str)> {
    const VERBS: [&str; 20] = [
        "returns", "return", "gets", "get", "answers", "answer", "responds", "respond", "replies",
        "reply", "gives", "give", "yields", "receives", "expect", "expects", "expected", "status",
        "fails", "refused",
    ];
    const FILLERS: [&str; 7] = ["with", "a", "an", "http", "is", "be", "code"];
    const NEGATIONS: [&str; 6] = ["not", "never", "longer", "t", "nobody", "nothing"];
    let is_among = |word: &str, list: &[&str]| list.iter().any(|it| it.eq_ignore_ascii_case(word));
    let words: Vec<&str> =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut statuses = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let Ok(status) = word.parse::<http::StatusCode>() else { continue };
        let Some(reason) = status.canonical_reason() else { continue };
        let mut before = words[..index].iter().rev().skip_while(|word| is_among(word, &FILLERS));
        let follows_verb = before.next().is_some_and(|word| is_among(word, &VERBS));
        let is_negated = before.next().is_some_and(|word| is_among(word, &NEGATIONS));
        let after = &text[runbook_core::diagnostic::Span::of(word, text).end..];
        if follows_verb && !is_negated && !counts_something(after, reason) {
            statuses.push((status.as_u16(), *word));
        }
    }
    statuses
}

/// Whether the number before `after` is an amount, as in "returns 200 orders".
fn counts_something(after: &str, reason: &str) -> bool {
    const AFTER_A_STATUS: [&str; 30] = [
        "for", "when", "if", "on", "and", "or", "with", "to", "after", "in", "because", "instead",
        "not", "too", "again", "as", "without", "from", "while", "once", "until", "but", "error",
        "response", "rather", "before", "at", "unless", "even", "here",
    ];
    if after.starts_with([',', '.']) && after[1..].starts_with(|c: char| c.is_ascii_digit()) {
        return true;
    }
    let Some(rest) = after.strip_prefix(' ') else { return false };
    let next = rest.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    !next.is_empty()
        && strip_any_case(rest, reason).is_none()
        && !AFTER_A_STATUS.iter().any(|word| word.eq_ignore_ascii_case(next))
}
