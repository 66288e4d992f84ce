//! `For each row:`, whose table gives a step's names their values.

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::claims::Remarks;
use super::paragraph::refuse_in_note;
use super::table::Table;
use crate::Surface;
use crate::pattern::is_built_in;
use crate::phrases::{Cursor, Statuses, flow};
use crate::syntax::Part;
use crate::template::{Template, is_json_with_names, names, strip_name};
use crate::text::{Text, bare, code_span};

/// The most rows that one table may have.
const MAX_ROWS: usize = 1000;

/// The table of a step, less any column `Note`.
#[derive(Debug, Clone)]
pub struct Rows {
    /// The name of each column.
    pub columns: Vec<Spanned<String>>,
    /// Never empty.
    pub rows: Vec<Row>,
}

/// One run of a step.
#[derive(Debug, Clone)]
pub struct Row {
    /// One for each column.
    pub cells: Vec<RowCell>,
    /// Its line.
    pub span: Span,
}

/// What one row gives one name.
#[derive(Debug, Clone)]
pub struct RowCell {
    /// The value, before its own names are filled in.
    pub value: RowValue,
    /// Where it stands.
    pub span: Span,
    /// The cell as a status, if it reads as one.
    pub(super) status: Option<Statuses>,
}

/// The value of a [`RowCell`].
#[derive(Debug, Clone)]
pub enum RowValue {
    /// JSON in backticks.
    Json(String),
    /// Anything else.
    Text(Template),
}

/// Takes `For each row:` and its table out of `parts`.
pub(super) fn take(parts: &mut Vec<Part>, remarks: &mut Remarks) -> Option<Rows> {
    let mut first = None;
    while let Some((index, text)) = parts.iter().enumerate().find_map(|(index, part)| match part {
        Part::Prose(text) if flow::strip(text.as_str(), flow::for_each_row).is_some() => {
            Some((index, text.clone()))
        }
        _ => None,
    }) {
        parts.remove(index);
        let label = text.span_of(text.lines()[0]);
        let after_label = text.as_str().split_once(':').map_or("", |(_, rest)| rest.trim_start());
        let mut table = text.tail(after_label);
        if after_label.is_empty()
            && let Some(Part::Prose(next)) = parts.get(index)
            && next.as_str().contains('|')
        {
            table = next.clone();
            parts.remove(index);
        }
        let rows = Rows::read(&table, label, remarks);
        if first.is_some() {
            remarks.fault(label, "the step has a table already", "join the two, or make two steps");
        } else {
            first = remarks.accept(rows);
        }
    }
    first
}

impl Rows {
    fn read(text: &Text, label: Span, remarks: &mut Remarks) -> Result<Self, Diagnostic> {
        let refuse = |message: &str, help: &str| Err(Diagnostic::new(label, message).help(help));
        let Some(table) = Table::read(text, &text.lines()).transpose()? else {
            let help = "put one right under it: `| name |`, then `|---|`, then a line for each row";
            return refuse("no table follows `For each row:`", help);
        };
        if table.rows.is_empty() {
            return refuse("the table has no rows, so nothing would be sent", "add one");
        }
        if table.rows.len() > MAX_ROWS {
            let message = format!("the table has more than the limit of {MAX_ROWS} rows");
            return refuse(&message, "split it into several steps");
        }
        let is_note = |head: &str| {
            ["note", "notes"].contains(&&*bare(head).trim_end_matches(':').to_lowercase())
        };
        let mut columns = Vec::new();
        for head in table.head.iter().filter(|head| !is_note(head)) {
            columns.push(column(head, text, &columns)?);
        }
        if columns.is_empty() {
            return refuse("the table has only notes", "add a column for a `<name>` of the step");
        }
        let mut rows = Vec::new();
        for (line, written) in &table.rows {
            let mut cells = Vec::new();
            for (cell, head) in written.iter().zip(&table.head) {
                if is_note(head) {
                    let note = Span::of(cell, text.as_str()).range();
                    remarks.fault_if(refuse_in_note(text, note, Surface::Api, &[]));
                } else {
                    remarks.mentions.extend(names(cell).map(String::from));
                    cells.push(RowCell::new(cell, text));
                }
            }
            rows.push(Row { cells, span: text.span_of(line) });
        }
        Ok(Self { columns, rows })
    }

    /// Whether `name` is one of the columns.
    pub(crate) fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.value == name)
    }

    /// Reads a column's `<name>` in the place of a status. Gives the column, and a status that stands
    /// for all rows: a success if there is one, since the rules for a success are the stricter.
    pub(super) fn read_status(
        &self,
        cursor: &mut Cursor<'_>,
        remarks: &mut Remarks,
    ) -> Option<(usize, Statuses)> {
        let name = match cursor.code() {
            Some(code) => strip_name(code).filter(|(_, rest)| rest.is_empty())?.0,
            None => {
                let (name, rest) = strip_name(cursor.rest.trim_start())?;
                cursor.rest = rest;
                name
            }
        };
        let column = self.columns.iter().position(|it| it.value.eq_ignore_ascii_case(name))?;
        let cells = || self.rows.iter().map(|row| &row.cells[column]);
        for cell in cells().filter(|cell| cell.status.is_none()) {
            let help = format!("`<{name}>` stands for the expected status; write one such as 422");
            remarks.fault(cell.span, "this is not an HTTP status", &help);
        }
        let statuses = || cells().filter_map(|cell| cell.status);
        let success = statuses().find(|status| status.all(|it| it.is_success()));
        Some((column, success.or(statuses().next())?))
    }

    /// Gives each column the letter case in which the step's text `mentions` it.
    pub(super) fn spell_as(&mut self, mentions: &[&String]) {
        for Spanned { value: name, .. } in &mut self.columns {
            if !mentions.contains(&&*name)
                && let Some(mention) = mentions.iter().find(|it| it.eq_ignore_ascii_case(name))
            {
                name.clone_from(mention);
            }
        }
    }

    /// Refuses each column that the step's text never `mentions`: its rows would all be the same.
    pub(super) fn refuse_unread(&self, mentions: &[&String], remarks: &mut Remarks) {
        for Spanned { value: name, span } in &self.columns {
            if !mentions.contains(&name) {
                let help = format!(
                    "write `<{name}>` in the request or under `Expected:`; if the column only comments, call it `Note`"
                );
                remarks.fault(*span, format!("nothing reads the column `{name}`"), &help);
            }
        }
    }
}

fn column(
    head: &str,
    text: &Text,
    earlier: &[Spanned<String>],
) -> Result<Spanned<String>, Diagnostic> {
    let span = text.span_of(head);
    let refuse = |message: String, help: &str| Err(Diagnostic::new(span, message).help(help));
    let name = bare(head).trim_start_matches('<').trim_end_matches('>');
    if strip_name(&format!("<{name}>")).is_none_or(|(read, _)| read != name) {
        return refuse(
            "this column has no name".into(),
            "start it with a letter or a digit, as in `amount`",
        );
    }
    if is_built_in(name) || is_built_in(&name.to_lowercase()) {
        return refuse(format!("`<{name}>` is built in"), "give the column another name");
    }
    if earlier.iter().any(|other| other.value.eq_ignore_ascii_case(name)) {
        return refuse(format!("there are two columns `{name}`"), "give each its own name");
    }
    Ok(Spanned::new(name.to_owned(), span))
}

impl RowCell {
    fn new(cell: &str, text: &Text) -> Self {
        let code = code_span(cell).filter(|(_, rest)| rest.is_empty()).map(|(code, _)| code);
        let written = code.unwrap_or(cell).replace("\\|", "|");
        let template = Template::with_escapes(&written);
        let is_json =
            code.is_some() && template.as_name().is_none() && is_json_with_names(&written);
        let status = flow::strip(&written, Statuses::read).filter(|(_, rest)| rest.is_empty());
        Self {
            status: status.map(|(status, _)| status),
            value: if is_json { RowValue::Json(written) } else { RowValue::Text(template) },
            span: text.span_of(cell),
        }
    }
}
