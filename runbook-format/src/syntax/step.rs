//! One step: its fields, its text and its role lines.

use runbook_core::diagnostic::{Span, Spanned};

use super::Findings;
use super::markdown::{Element, Line, Part};
use crate::text::{bare, is_note, strip_any_case};
use crate::words::Keyword;
use crate::{Case, Outcome, PassKey, Role, StepId, Surface, Viewport};

/// A step as its file states it.
#[derive(Debug, Clone)]
pub struct Step {
    pub id: Spanned<StepId>,
    pub title: String,
    pub parents: Vec<Spanned<StepId>>,
    /// Empty for every role of the runbook; so too `cases` and `viewports`.
    pub roles: Vec<Spanned<Role>>,
    pub cases: Vec<Spanned<Case>>,
    pub viewports: Vec<Spanned<Viewport>>,
    /// `As:`.
    pub account: Option<Spanned<Role>>,
    pub endpoint: Option<String>,
    pub page: Option<Spanned<String>>,
    pub design: Option<Spanned<String>>,
    /// What stands above `Expected:`: the request or the Actions, and any other text.
    pub before: Vec<Part>,
    /// What all roles have in common.
    pub expected: Vec<Part>,
    /// The label `Expected:`.
    pub expected_label: Option<Span>,
    pub role_lines: Vec<RoleLine>,
    /// The whole `Cases:` line.
    pub(crate) cases_line: Option<Span>,
}

/// `- <role> in <cases>: <outcome>. <text>`.
#[derive(Debug, Clone)]
pub struct RoleLine {
    pub role: Spanned<Role>,
    /// Empty for every case that the step runs.
    pub cases: Vec<Spanned<Case>>,
    pub outcome: Spanned<Outcome>,
    /// What follows the keyword.
    pub parts: Vec<Part>,
    /// From its marker to the end of its text and blocks.
    pub span: Span,
}

impl Step {
    pub(crate) fn runs_in(&self, pass: &PassKey) -> bool {
        fn allows<T: PartialEq>(only: &[Spanned<T>], value: &Option<T>) -> bool {
            only.is_empty() || only.iter().any(|one| Some(&one.value) == value.as_ref())
        }
        allows(&self.roles, &pass.role)
            && allows(&self.cases, &pass.case)
            && allows(&self.viewports, &pass.viewport)
    }

    /// The place of the role line for a pass. One that names the case wins.
    pub(crate) fn line_for(&self, pass: &PassKey) -> Option<usize> {
        let find = |fits: &dyn Fn(&RoleLine) -> bool| {
            let of_role = |line: &RoleLine| Some(&line.role.value) == pass.role.as_ref();
            self.role_lines.iter().position(|line| of_role(line) && fits(line))
        };
        find(&|line| line.cases.iter().any(|case| Some(&case.value) == pass.case.as_ref()))
            .or_else(|| find(&|line| line.cases.is_empty()))
    }
}

/// What decides which lines are fields, and which are plain text.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) surface: Surface,
    pub(super) tracks_roles: bool,
}

runbook_core::keywords! {
    Field {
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

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Before,
    Expected,
    /// The last role line, whose marker has this indent.
    RoleLine(usize),
    /// The next line goes on with this field's list.
    List(Field),
}

struct Reader<'a> {
    step: Step,
    dialect: Dialect,
    found: &'a mut Findings,
    seen: Vec<Field>,
    target: Target,
    /// Where text goes that is under no role line.
    common: Target,
    /// Whether the next line goes on with the last paragraph.
    open: bool,
    /// Whether the plugin would take a role line here.
    after_expected: bool,
    fields_in_bullets: bool,
}

pub(super) fn read(
    id: Spanned<StepId>,
    title: String,
    content: &[Element<'_>],
    dialect: Dialect,
    found: &mut Findings,
) -> Step {
    let step = Step {
        id,
        title,
        parents: Vec::new(),
        roles: Vec::new(),
        cases: Vec::new(),
        viewports: Vec::new(),
        account: None,
        endpoint: None,
        page: None,
        design: None,
        before: Vec::new(),
        expected: Vec::new(),
        expected_label: None,
        role_lines: Vec::new(),
        cases_line: None,
    };
    let mut reader = Reader {
        step,
        dialect,
        found,
        seen: Vec::new(),
        target: Target::Before,
        common: Target::Before,
        open: false,
        after_expected: false,
        fields_in_bullets: false,
    };
    for element in content {
        match element {
            Element::Line(line) => reader.line(line),
            Element::Block(indent, block) => {
                reader.leave_role_line_unless(*indent, reader.announces_block());
                reader.parts(block.whole).push(Part::Block(block.clone()));
                reader.open = false;
            }
            Element::Break | Element::Heading(..) => reader.open = false,
        }
    }
    // A run keeps every runbook in memory, and most of these lists hold one or two items.
    let Step { parents, before, expected, .. } = &mut reader.step;
    parents.shrink_to_fit();
    [before, expected].into_iter().for_each(Vec::shrink_to_fit);
    reader.step
}

impl Reader<'_> {
    fn line(&mut self, line: &Line<'_>) {
        if let Some((field, label, value)) = self.as_field(line) {
            return self.field(line, field, label, value);
        }
        if let Some(role_line) = role_line(line).filter(|_| self.dialect.tracks_roles) {
            return self.add_role_line(line, role_line);
        }
        if let (Target::List(field), true) = (self.target, self.open) {
            return self.value(line, field, line.content());
        }
        let continues = self.open && line.item().is_none();
        let starts = |label| strip_any_case(bare(line.content()), label).is_some();
        let is_note = is_note(line.content());
        self.after_expected &= !is_note;
        self.leave_role_line_unless(line.indent(), continues);
        line.add_to(
            self.parts(line.span()),
            line.content(),
            continues && !is_note && !starts("Read-back:"),
        );
        self.open = true;
    }

    /// As in Markdown, text after a gap belongs to a bullet only if it is indented.
    fn leave_role_line_unless(&mut self, indent: usize, belongs: bool) {
        if matches!(self.target, Target::RoleLine(marker) if indent <= marker && !belongs) {
            self.target = self.common;
        }
    }

    fn announces_block(&self) -> bool {
        let last = self.step.role_lines.last().and_then(|line| line.parts.last());
        matches!(last, Some(Part::Prose(text)) if [":", "with", "exactly"].iter().any(|end| text.as_str().ends_with(end)))
    }

    /// The parts that something ending at `span` is added to.
    fn parts(&mut self, span: Span) -> &mut Vec<Part> {
        match (self.target, self.step.role_lines.last_mut()) {
            (Target::RoleLine(_), Some(line)) => {
                line.span = line.span.to(span);
                &mut line.parts
            }
            _ if self.common == Target::Expected => &mut self.step.expected,
            _ => &mut self.step.before,
        }
    }

    fn as_field<'l>(&self, line: &'l Line<'_>) -> Option<(Field, &'l str, &'l str)> {
        let (label, value) = line.content().split_once(':')?;
        let word = bare(label);
        let field =
            Field::WORDS.iter().find(|known| known.eq_ignore_ascii_case(word))?.parse().ok()?;
        let applies = match field {
            Field::Roles | Field::Cases => self.dialect.tracks_roles,
            Field::Page | Field::Design | Field::Actions => self.dialect.surface == Surface::Ui,
            _ => true,
        };
        // Under Expected, `- roles: admin` and `endpoint: /a` tell of the reply, as `- status: paid` does.
        let is_exact = word == field.as_str();
        let is_label = matches!(field, Field::Requirement | Field::Endpoint);
        let describes = self.common == Target::Expected
            && (line.item().is_some() && !(self.fields_in_bullets && is_exact)
                || is_label
                    && (!is_exact
                        || value.split(',').any(|item| item.split_whitespace().count() > 2)));
        // `**Parents:** S01` closes its bold after the colon.
        let marks = &label[..label.len() - label.trim_start_matches(['*', '_']).len()];
        let value = value.strip_prefix(marks).unwrap_or(value);
        (applies && !describes).then_some((field, label, value.trim()))
    }

    fn field(&mut self, line: &Line<'_>, field: Field, label: &str, value: &str) {
        let span = line.span_of(label);
        if label != field.as_str() || line.item().is_some() {
            self.found.respell(span, &format!("{field}:"));
        }
        if self.seen.contains(&field) {
            let message = format!("{}: there are two `{field}:` lines", self.step.id.value);
            self.found.problem(span, message, "join them, or start another step with its heading");
        }
        self.seen.push(field);
        self.fields_in_bullets |= line.item().is_some();
        self.after_expected = field == Field::Expected;
        match field {
            Field::Expected => {
                self.step.expected_label = Some(span);
                self.common = Target::Expected;
            }
            Field::Request | Field::Actions => self.common = Target::Before,
            Field::Cases => self.step.cases_line = Some(line.span()),
            _ => {}
        }
        self.value(line, field, value);
    }

    fn value(&mut self, line: &Line<'_>, field: Field, value: &str) {
        let one = Some(bare(bare(value).trim_end_matches('.'))).filter(|one| !is_nothing(one));
        let spanned = one.map(|one| Spanned::new(one.to_owned(), line.span_of(one)));
        (self.target, self.open) = (self.common, false);
        let step = &mut self.step;
        match field {
            Field::Parents => step.parents.extend(list(line, value, StepId::new)),
            Field::Roles => step.roles.extend(list(line, value, Role::new)),
            Field::Viewports => step.viewports.extend(list(line, value, Viewport::new)),
            Field::Cases => {
                step.cases.extend(list(line, value, Case::new));
                step.cases_line = step.cases_line.map(|first| first.to(line.span()));
            }
            Field::As => {
                step.account = spanned.map(|one| Spanned::new(Role::new(&one.value), one.span))
            }
            Field::Requirement => {}
            Field::Endpoint => step.endpoint = one.map(String::from),
            Field::Page => step.page = spanned,
            Field::Design => step.design = spanned,
            Field::Request | Field::Actions | Field::Expected => {
                if !value.is_empty() {
                    line.add_to(self.parts(line.span()), value, false);
                    self.open = true;
                }
            }
        }
        let is_list =
            matches!(field, Field::Parents | Field::Roles | Field::Cases | Field::Viewports);
        if is_list && (value.is_empty() || value.ends_with(',') || line.item() == Some(value)) {
            (self.target, self.open) = (Target::List(field), true);
        }
    }

    fn add_role_line(&mut self, line: &Line<'_>, role_line: RoleLine) {
        let (role, outcome) = (&role_line.role, role_line.outcome);
        let written = |span: Span| {
            line.trimmed().get(span.start - line.span().start..span.end - line.span().start)
        };
        let clean = line.trimmed().starts_with(&format!("- {}", role.value))
            && written(outcome.span) == Some(outcome.value.as_str());
        if !clean {
            self.found.respell(line.span(), &format!("- {}: {}.", role.value, outcome.value));
        } else if !self.after_expected {
            let help = "put role lines right under `Expected:`, and any `Note:` after them";
            self.found.warn(
                line.span(),
                "the runbooks plugin will not read a role line here",
                help,
            );
        }
        self.step.role_lines.push(role_line);
        (self.target, self.open) = (Target::RoleLine(line.indent()), true);
    }
}

fn is_nothing(word: &str) -> bool {
    word.is_empty() || word.eq_ignore_ascii_case("none")
}

fn list<T>(line: &Line<'_>, text: &str, new: fn(&str) -> T) -> Vec<Spanned<T>> {
    let words = text.trim_end_matches('.').split(',').map(bare).filter(|word| !is_nothing(word));
    words.map(|word| Spanned::new(new(word), line.span_of(word))).collect()
}

pub(super) fn role_line(line: &Line<'_>) -> Option<RoleLine> {
    let (head, tail) = line.item()?.split_once(':')?;
    let head = bare(head);
    let (role, cases) = head.split_once(char::is_whitespace).unwrap_or((head, ""));
    let cases = match cases.trim_start() {
        "" => Vec::new(),
        cases => {
            list(line, strip_any_case(cases, "in")?.strip_prefix(char::is_whitespace)?, Case::new)
        }
    };
    let tail = tail.trim_start_matches(|c: char| c.is_whitespace() || "*_`".contains(c));
    let (word, rest) = Outcome::WORDS.iter().find_map(|word| {
        let rest = strip_any_case(tail, word)?;
        (!rest.starts_with(|c: char| c.is_alphanumeric() || c == '-')).then_some((*word, rest))
    })?;
    let role = bare(role);
    if role.eq_ignore_ascii_case("note") {
        return None;
    }
    let mut parts = Vec::new();
    line.add_to(
        &mut parts,
        rest.trim_start_matches(['*', '_', '`']).trim_start_matches(['.', ',', ':', ';']),
        false,
    );
    Some(RoleLine {
        role: Spanned::new(Role::new(role), line.span_of(role)),
        cases,
        outcome: Spanned::new(word.parse().ok()?, line.span_of(&tail[..word.len()])),
        parts,
        span: line.span(),
    })
}
