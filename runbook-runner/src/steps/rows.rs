//! `For each row:`: one run of a step for each row of its table, all in one cell.

use runbook_core::json::Json;
use runbook_format::script::{Row, RowValue, Rows};

use crate::error::ErrorKind;
use crate::http::{Values, fill_json};
use crate::pass::{Captures, Origin, PassState, Shadowed};
use crate::{Error, Result};

/// Calls `run` with the index of each row, while the columns have that row's values. What each row
/// may have made goes into `made`, as its names, also if the run is cut short later.
pub(super) async fn run(
    table: &Rows,
    pass: &PassState,
    made: &mut Vec<Captures>,
    mut run: impl AsyncFnMut(usize) -> Result,
) -> Result {
    refuse_taken_names(table, pass)?;
    let all_values: Vec<_> =
        table.rows.iter().map(|row| values(table, row, pass)).collect::<Result<_>>()?;
    let (mut failure, mut first_evidence) = (None::<Error>, None);
    let mut last_obstacle = None;
    for (index, (row, values)) in table.rows.iter().zip(all_values).enumerate() {
        pass.transcript.start_anew();
        let open = OpenRow::new(values, pass, made);
        let result = run(index).await;
        drop(open);
        let Err(error) = result else { continue };
        // What blocks two rows in the same words, such as a missing account, blocks them all.
        if !error.is_failure()
            && last_obstacle.replace(error.to_string()) == Some(error.to_string())
        {
            break;
        }
        let line = pass.context.runbook.source.line(row.span);
        let error = error.within(format_args!("row {} (line {line})", index + 1)).at(row.span);
        match &mut failure {
            None => (failure, first_evidence) = (Some(error), Some(pass.transcript.take())),
            Some(first) => {
                if error.is_failure() {
                    first.kind = ErrorKind::Failed;
                }
                first.findings.extend(error.findings);
            }
        }
    }
    if let Some(evidence) = first_evidence {
        pass.transcript.put_back(evidence);
    }
    failure.map_or(Ok(()), Err)
}

/// While it lives, the columns have the values of one row. It is also dropped on Ctrl-C.
struct OpenRow<'a> {
    pass: &'a PassState,
    made: &'a mut Vec<Captures>,
    values: Captures,
    shadowed: Option<Shadowed>,
    earlier_writes: usize,
}

impl<'a> OpenRow<'a> {
    fn new(values: Captures, pass: &'a PassState, made: &'a mut Vec<Captures>) -> Self {
        let shadowed = Some(pass.names.shadow(values.clone(), Origin::Row));
        Self { pass, made, values, shadowed, earlier_writes: pass.history.accepted_writes() }
    }
}

impl Drop for OpenRow<'_> {
    /// Unbinds the row's captures, so that the next row does not compare with them.
    fn drop(&mut self) {
        let PassState { names, context, history, .. } = self.pass;
        let is_of_given =
            |name: &str| context.step().is_some_and(|step| step.is_captured_by_given(name));
        let mut captures = names.take_captures(is_of_given);
        if let Some(shadowed) = self.shadowed.take() {
            names.restore(shadowed);
        }
        // The values of a row that was refused may name someone else's record.
        if history.accepted_writes() > self.earlier_writes {
            captures.append(&mut self.values);
        }
        if !captures.is_empty() {
            self.made.push(captures);
        }
    }
}

/// A column would hide the value that a name has, and the step would check something else.
fn refuse_taken_names(table: &Rows, pass: &PassState) -> Result {
    for column in &table.columns {
        let name = &column.value;
        if pass.names.is_bound(name) || pass.context.custom_type(name).is_some() {
            let error = Error::blocked(format!(
                "`<{name}>` is defined already, which this column would hide"
            ));
            return Err(error.help("give the column another name").at(column.span));
        }
    }
    Ok(())
}

pub(super) fn values(table: &Rows, row: &Row, pass: &PassState) -> Result<Captures> {
    let mut values = Vec::new();
    for (column, cell) in table.columns.iter().zip(&row.cells) {
        let value = value(&cell.value, pass).map_err(|error| error.at(cell.span))?;
        pass.names.hide_if_secret(&column.value, &value);
        values.push((column.value.clone(), value));
    }
    Ok(values)
}

fn value(written: &RowValue, pass: &PassState) -> Result<Json> {
    let names = &pass.names;
    let template = match written {
        RowValue::Json(json) => return Ok(Json::parse(&fill_json(json, names)?)?),
        RowValue::Text(template) => template,
    };
    if let Some(name) = template.as_name().filter(|name| names.is_bound(name)) {
        return names.value(name);
    }
    Ok(names.fill_text(template, str::to_owned)?.as_str().into())
}
