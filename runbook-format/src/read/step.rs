//! One step: its labelled lines, its text and its role lines.

use runbook_core::diagnostic::{Span, Spanned};

use super::labels::{Label, is_nothing, list, split_at_next_label};
use super::markdown::{Element, Line};
use super::role_line::{self, WrittenRoleLine};
use crate::findings::Findings;
use crate::phrases::flow;
use crate::syntax::{Part, Step};
use crate::text::{bare, is_note, strip_any_case};
use crate::words::Keyword;
use crate::{Case, Role, StepId, Surface, Viewport};

/// More than a step has labels. It bounds the recursion on a line that is nothing but labels.
const MAX_SPLITS: usize = 20;

/// What decides which labels count, and which are plain text.
#[derive(Clone, Copy)]
pub(super) struct LabelRules<'a> {
    /// The roles of the runbook.
    pub(super) roles: &'a [Role],
    pub(super) surface: Surface,
    pub(super) tracks_roles: bool,
}

/// Where the next line of text goes.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Before,
    Expected,
    /// The last role line, whose marker has this indent.
    RoleLine(usize),
    /// The next line goes on with this label's list.
    List(Label),
}

struct StepReader<'a> {
    step: Step,
    /// As written. They go into the step once its `Roles:` is known.
    role_lines: Vec<WrittenRoleLine>,
    rules: LabelRules<'a>,
    found: &'a Findings,
    seen: Vec<Label>,
    destination: Destination,
    /// Where text goes that is under no role line.
    common: Destination,
    /// Whether the next line goes on with the last paragraph.
    in_paragraph: bool,
    /// Whether the plugin would take a role line here.
    after_expected: bool,
    /// Whether the step writes its labels as list items.
    labels_in_bullets: bool,
    /// The field that the paragraph so far ends in. A formatter may have wrapped its value.
    open_field: Option<Label>,
    /// How often a line was cut before a label.
    splits: usize,
    /// Whether nothing followed the last label.
    is_value_empty: bool,
}

pub(super) fn read(
    id: Spanned<StepId>,
    title: String,
    content: &[Element<'_>],
    rules: LabelRules<'_>,
    found: &Findings,
) -> Step {
    let step = Step {
        id,
        title,
        parents: Vec::new(),
        roles: Vec::new(),
        cases: Vec::new(),
        viewports: Vec::new(),
        account: None,
        requirement: None,
        endpoint: None,
        page: None,
        design: None,
        before: Vec::new(),
        expected: Vec::new(),
        request_label: None,
        expected_label: None,
        role_lines: Vec::new(),
        cases_line: None,
    };
    let mut reader = StepReader {
        step,
        role_lines: Vec::new(),
        rules,
        found,
        seen: Vec::new(),
        destination: Destination::Before,
        common: Destination::Before,
        in_paragraph: false,
        after_expected: false,
        labels_in_bullets: false,
        open_field: None,
        splits: 0,
        is_value_empty: false,
    };
    for element in content {
        match element {
            Element::Line(line) => reader.line(line),
            Element::Block { indent, block } => {
                reader.leave_role_line_unless(*indent, reader.announces_block());
                reader.parts(block.whole).push(Part::Block(block.clone()));
                (reader.in_paragraph, reader.open_field) = (false, None);
            }
            Element::Break | Element::Heading { .. } => {
                (reader.in_paragraph, reader.open_field) = (false, None)
            }
        }
    }
    for written in reader.role_lines {
        let lines = written.for_each_role(&reader.step.roles, rules.roles);
        reader.step.role_lines.extend(lines);
    }
    // A run keeps every runbook in memory, and most of these lists hold one or two items.
    let Step { parents, before, expected, .. } = &mut reader.step;
    parents.shrink_to_fit();
    before.shrink_to_fit();
    expected.shrink_to_fit();
    reader.step
}

impl StepReader<'_> {
    /// A formatter joins the lines of a paragraph, so one line may hold several fields.
    fn line(&mut self, line: &Line<'_>) {
        let label = self.labelled_line(line).map(|(label, ..)| label);
        let open_field = self.open_field.take().filter(|_| label.is_none() && is_plain(line));
        let in_fields = label.or(open_field).is_some_and(Label::is_field);
        let is_in_expected =
            label.map_or(self.common == Destination::Expected, |it| it == Label::Expected);
        let is_table_row = line.content().starts_with('|');
        let may_split = !is_in_expected && !is_table_row && self.splits < MAX_SPLITS;
        let split = if may_split { split_at_next_label(line, in_fields) } else { None };
        let first = split.as_ref().map_or(line, |(first, _)| first);
        match open_field.filter(|field| split.is_some() || self.lacks_value(*field)) {
            Some(field) => self.add_value(first, field, first.content()),
            None => self.single_line(first),
        }
        let Some((_, rest)) = &split else { return };
        let help = "put each field on a line of its own";
        self.found.warn(
            rest.span(),
            "the runbooks plugin will not read a field in the middle of a line",
            help,
        );
        self.open_field = None;
        self.splits += 1;
        self.line(rest);
    }

    /// Whether the field was cut off before its value, or before the path of its value.
    fn lacks_value(&self, field: Label) -> bool {
        match field {
            Label::Endpoint => self
                .step
                .endpoint
                .as_ref()
                .is_none_or(|it| it.value.bytes().all(|byte| byte.is_ascii_uppercase())),
            _ => self.is_value_empty,
        }
    }

    fn single_line(&mut self, line: &Line<'_>) {
        if let Some((label, written, value)) = self.labelled_line(line) {
            return self.add_labelled_line(line, label, written, value);
        }
        if self.rules.tracks_roles
            && let Some(role_line) = role_line::read(line)
            && role_line.may_be_for(self.rules.roles)
        {
            return self.add_role_line(line, role_line);
        }
        if self.in_paragraph
            && let Destination::List(label) = self.destination
        {
            return self.add_value(line, label, line.content());
        }
        let continues = self.in_paragraph && line.item().is_none();
        let is_note = is_note(line.content());
        if is_note {
            self.after_expected = false;
        }
        self.leave_role_line_unless(line.indent(), continues);
        let parts = self.parts(line.span());
        let starts_paragraph = is_note || starts_paragraph(line, parts.last());
        line.add_to(parts, line.content(), continues && !starts_paragraph);
        self.in_paragraph = true;
    }

    /// As in Markdown, text after a gap belongs to a bullet only if it is indented.
    fn leave_role_line_unless(&mut self, indent: usize, belongs: bool) {
        if matches!(self.destination, Destination::RoleLine(marker) if indent <= marker && !belongs)
        {
            self.destination = self.common;
        }
    }

    fn announces_block(&self) -> bool {
        let last = self.role_lines.last().and_then(|line| line.parts.last());
        let Some(Part::Prose(text)) = last else { return false };
        [":", "with", "exactly", "this body"].iter().any(|end| text.as_str().ends_with(end))
    }

    /// The list that the next part goes into. A role line grows to the end of `span`.
    fn parts(&mut self, span: Span) -> &mut Vec<Part> {
        match (self.destination, self.role_lines.last_mut()) {
            (Destination::RoleLine(_), Some(line)) => {
                line.span = line.span.to(span);
                &mut line.parts
            }
            _ if self.common == Destination::Expected => &mut self.step.expected,
            _ => &mut self.step.before,
        }
    }

    /// The label, its text as written, and the value.
    fn labelled_line<'l>(&self, line: &'l Line<'_>) -> Option<(Label, &'l str, &'l str)> {
        let (written, value) = line.content().split_once(':')?;
        let word = bare(written);
        let label =
            Label::WORDS.iter().find(|known| known.eq_ignore_ascii_case(word))?.parse().ok()?;
        let applies = match label {
            Label::Roles | Label::Cases => self.rules.tracks_roles,
            Label::Page | Label::Design | Label::Actions => self.rules.surface == Surface::Ui,
            _ => true,
        };
        if !applies || self.describes_reply(line, label, word, value) {
            return None;
        }
        // `**Parents:** S01` closes its bold after the colon.
        let marks = &written[..written.len() - written.trim_start_matches(['*', '_']).len()];
        let value = value.strip_prefix(marks).unwrap_or(value);
        Some((label, written, value.trim()))
    }

    /// Under `Expected:`, lines such as `- roles: admin` and `endpoint: /a` are claims about the
    /// reply, just as `- status: paid` is.
    fn describes_reply(&self, line: &Line<'_>, label: Label, word: &str, value: &str) -> bool {
        if self.common != Destination::Expected {
            return false;
        }
        let is_exact = word == label.as_str();
        if line.item().is_some() && !(self.labels_in_bullets && is_exact) {
            return true;
        }
        let is_sentence = value.split(',').any(|item| item.split_whitespace().count() > 2);
        matches!(label, Label::Requirement | Label::Endpoint) && (!is_exact || is_sentence)
    }

    fn add_labelled_line(&mut self, line: &Line<'_>, label: Label, written: &str, value: &str) {
        let span = line.span_of(written);
        if written != label.as_str() || line.item().is_some() {
            self.found.warn_of_spelling(span, &format!("{label}:"));
        }
        if self.seen.contains(&label) {
            let message = format!("{}: there are two `{label}:` lines", self.step.id.value);
            let help = if label == Label::Expected {
                "remove this label: more checks need none, and a role's status follows its outcome, as in `- viewer: denied. 404.`; another request needs its own step"
            } else {
                "join them, or start another step with its heading"
            };
            self.found.problem(span, message, help);
        }
        self.seen.push(label);
        self.labels_in_bullets |= line.item().is_some();
        self.after_expected = label == Label::Expected;
        match label {
            Label::Expected => {
                self.step.expected_label = Some(span);
                self.common = Destination::Expected;
            }
            Label::Request | Label::Actions => {
                self.step.request_label = Some(span);
                self.common = Destination::Before;
            }
            Label::Cases => self.step.cases_line = Some(line.span()),
            _ => {}
        }
        self.add_value(line, label, value);
    }

    fn add_value(&mut self, line: &Line<'_>, label: Label, value: &str) {
        let text = bare(bare(value).trim_end_matches('.'));
        let single = (!is_nothing(text)).then(|| Spanned::new(text.to_owned(), line.span_of(text)));
        (self.destination, self.in_paragraph) = (self.common, false);
        (self.open_field, self.is_value_empty) =
            (label.is_field().then_some(label), value.is_empty());
        let step = &mut self.step;
        match label {
            Label::Parents => step.parents.extend(list(line, value, StepId::new)),
            Label::Roles => step.roles.extend(list(line, value, Role::new)),
            Label::Viewports => step.viewports.extend(list(line, value, Viewport::new)),
            Label::Cases => {
                step.cases.extend(list(line, value, Case::new));
                step.cases_line = step.cases_line.map(|first| first.to(line.span()));
            }
            Label::As => {
                step.account = single.map(|name| Spanned::new(Role::new(&name.value), name.span))
            }
            Label::Requirement => append(&mut step.requirement, single),
            Label::Endpoint => append(&mut step.endpoint, single),
            Label::Page => append(&mut step.page, single),
            Label::Design => append(&mut step.design, single),
            Label::Request | Label::Actions | Label::Expected => {
                if !value.is_empty() {
                    line.add_to(self.parts(line.span()), value, false);
                    self.in_paragraph = true;
                }
            }
        }
        let is_list =
            matches!(label, Label::Parents | Label::Roles | Label::Cases | Label::Viewports);
        if is_list && (value.is_empty() || value.ends_with(',') || line.item() == Some(value)) {
            (self.destination, self.in_paragraph) = (Destination::List(label), true);
        }
    }

    fn add_role_line(&mut self, line: &Line<'_>, role_line: WrittenRoleLine) {
        let (role, outcome) = (&role_line.roles[0], role_line.outcome);
        let written = |span: Span| {
            line.trimmed().get(span.start - line.span().start..span.end - line.span().start)
        };
        let clean = line.trimmed().starts_with(&format!("- {}", role.value))
            && written(outcome.span) == Some(outcome.value.as_str());
        if role_line.is_for_a_group(self.rules.roles) {
            self.found.warn(
                line.span(),
                "the runbooks plugin will not read a line for several roles",
                "if the plugin must read this runbook, write a line for each role",
            );
        } else if !clean {
            self.found
                .warn_of_spelling(line.span(), &format!("- {}: {}.", role.value, outcome.value));
        } else if !self.after_expected {
            let help = "put role lines right under `Expected:`, and any `Note:` after them";
            self.found.warn(
                line.span(),
                "the runbooks plugin will not read a role line here",
                help,
            );
        }
        self.role_lines.push(role_line);
        (self.destination, self.in_paragraph) = (Destination::RoleLine(line.indent()), true);
    }
}

/// Whether the line can go on with the one above it.
fn is_plain(line: &Line<'_>) -> bool {
    let text = line.content();
    line.item().is_none()
        && !is_note(text)
        && strip_any_case(bare(text), "Given").is_none()
        && !starts_paragraph(line, None)
}

/// Whether the line has a label that needs no empty line between it and the part `above`.
fn starts_paragraph(line: &Line<'_>, above: Option<&Part>) -> bool {
    let text = line.content().replace(['*', '_'], "");
    if strip_any_case(bare(&text), "Read-back:").is_some() {
        // A formatter may have wrapped the line after `Within 5 seconds,`.
        return !matches!(above, Some(Part::Prose(above)) if flow::ends_in_within(above.as_str()).is_some());
    }
    strip_any_case(&text, "Given:").is_some() || flow::strip(&text, flow::for_each_row).is_some()
}

fn append(field: &mut Option<Spanned<String>>, more: Option<Spanned<String>>) {
    match (field.as_mut(), more) {
        (Some(first), Some(more)) => {
            *first =
                Spanned::new(format!("{} {}", first.value, more.value), first.span.to(more.span));
        }
        (None, more) => *field = more,
        (Some(_), None) => {}
    }
}
