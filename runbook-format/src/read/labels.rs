//! The labels of a step, and lines into which a formatter has joined several.

use runbook_core::diagnostic::Spanned;

use super::markdown::Line;
use crate::phrases::delimited_value;
use crate::text::bare;
use crate::words::Keyword;

runbook_core::keywords! {
    /// The word before the colon in a line such as `Parents: S01`.
    pub(super) Label {
        Parents = "Parents",
        Requirement = "Requirement",
        Roles = "Roles",
        Cases = "Cases",
        Viewports = "Viewports",
        As = "As",
        Endpoint = "Endpoint",
        Page = "Page",
        Design = "Design",
        Request = "Request",
        Actions = "Actions",
        Expected = "Expected",
    }
}

impl Label {
    /// Whether it has a short value, as `Parents:` does. The others lead into text and blocks.
    pub(super) fn is_field(self) -> bool {
        !matches!(self, Self::Request | Self::Actions | Self::Expected)
    }
}

/// Cuts `Parents: S01 Request:` before its second label. `in_fields` says whether the line starts
/// with a field or goes on with one. After other text, only the labels that lead into text count.
pub(super) fn split_at_next_label<'l>(
    line: &'l Line<'_>,
    in_fields: bool,
) -> Option<(Line<'l>, Line<'l>)> {
    let text = line.content();
    // A label ends in a colon, and this one comes after a space.
    let (text_with_labels, mut at) = (&text[..text.rfind(':')?], 0);
    if !text_with_labels.contains(char::is_whitespace) {
        return None;
    }
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if text[..at].ends_with(char::is_whitespace) && starts_with_label(rest, in_fields) {
            return Some(line.split_before(rest));
        }
        at += delimited_value(rest).map_or(first.len_utf8(), |(_, length)| length);
    }
    None
}

fn starts_with_label(text: &str, in_fields: bool) -> bool {
    let text = text.trim_start_matches(['*', '_']);
    let is_label = |word: &&str| {
        text.strip_prefix(word)
            .is_some_and(|rest| rest.trim_start_matches(['*', '_']).starts_with(':'))
    };
    if in_fields {
        Label::WORDS.iter().chain(&["Given", "Note", "For each row"]).any(is_label)
    } else {
        ["Request", "Actions", "Expected"].iter().any(is_label)
    }
}

pub(super) fn is_nothing(word: &str) -> bool {
    word.is_empty() || word.eq_ignore_ascii_case("none")
}

/// The items of a value such as `S01, S02`.
pub(super) fn list<T>(line: &Line<'_>, text: &str, new: fn(&str) -> T) -> Vec<Spanned<T>> {
    let words = text.trim_end_matches('.').split(',').map(bare).filter(|word| !is_nothing(word));
    words.map(|word| Spanned::new(new(word), line.span_of(word))).collect()
}
