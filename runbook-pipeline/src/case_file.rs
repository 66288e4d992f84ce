//! The cases of a JSONL file, as one test with a pass rate.

use std::collections::HashSet;
use std::path::Path;

use futures_util::FutureExt;
use runbook_core::files;
use runbook_core::json::{Json, Node, Shape};

use crate::erased::{CaseCall, ReadRow};
use crate::run::{Host, Run, RunSettings};
use crate::trajectory::CallNode;
use crate::unit::CaseFile;
use crate::{Check, Error, ErrorKind, Part, Status};

const MAX_BYTES: u64 = 64 << 20;

/// Each case is a run of its own, so that a failed check ends only that one. The trajectory has a
/// call for each, under the case's name.
pub(crate) async fn run(
    mut settings: RunSettings,
    mut host: Host,
    (owner, part): (&str, Part),
    file: &CaseFile,
    read_row: &ReadRow,
) -> Run<()> {
    // Asking again until a case passes would raise the rate by chance alone.
    settings.keeps_failures = true;
    let deadline = host.deadline.take().unwrap_or(Box::pin(std::future::pending())).shared();
    let mut trajectory = CallNode::root(owner, Part::Pipeline).to_call(&host.secrets);
    let folder = host.base_folder();
    let Host { base, secrets, cancellation, .. } = host;
    let judged = async {
        if !(file.pass_rate > 0.0 && file.pass_rate <= 1.0) {
            return Err(
                ErrorKind::Usage.because("a pass rate must be above 0 and at most 1, such as 0.9")
            );
        }
        let rows = read(&folder.join(&file.path), read_row);
        let rows = rows.map_err(|why| ErrorKind::Usage.because(secrets.find_and_mask(&why)))?;
        let (mut passed, total) = (0_usize, rows.len());
        for (name, call) in rows {
            let row_host = Host {
                base: base.clone(),
                secrets: secrets.clone(),
                cancellation: cancellation.clone(),
                deadline: Some(Box::pin(deadline.clone())),
            };
            let mut run = settings.run(row_host, owner, part, move |scope| call(scope)).await;
            run.trajectory.name = secrets.mask(&name);
            trajectory.calls.push(run.trajectory);
            match run.output {
                Ok(()) => passed += 1,
                // These say nothing about the answers, so no rate may excuse them.
                Err(error) if deadline.peek().is_some() || is_about_the_run(&error) => {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        let (rate, needed) = (passed as f64 / total as f64, file.pass_rate);
        let verdict = format!(
            "{passed} of {total} cases passed ({:.1}%), but {:.1}% must pass",
            rate * 100.0,
            needed * 100.0
        );
        trajectory.checks.push(Check::new(&verdict, rate >= needed));
        if rate >= needed { Ok(verdict) } else { Err(ErrorKind::Check.because(verdict)) }
    };
    let verdict = judged.await;
    trajectory.status = if verdict.is_ok() { Status::Passed } else { Status::Failed };
    trajectory.remark = Some(verdict.clone().unwrap_or_else(|error| error.to_string()));
    Run { output: verdict.map(drop), trajectory }
}

fn is_about_the_run(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Recording | ErrorKind::Usage | ErrorKind::Cancelled)
}

fn read(path: &Path, read_row: &ReadRow) -> Result<Vec<(String, CaseCall)>, String> {
    let text = files::read_at_most(path, MAX_BYTES).map_err(|why| why.to_string())?;
    let (mut rows, mut names) = (Vec::new(), HashSet::new());
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    for (line, number) in lines.filter(|(line, _)| !line.trim().is_empty()) {
        let refuse = |why: String| format!("{}:{number}: {why}", path.display());
        let (name, call) = row(line.trim(), read_row).map_err(refuse)?;
        let name = name.unwrap_or_else(|| format!("line {number}"));
        if !names.insert(name.clone()) {
            return Err(refuse(format!(
                "an earlier case is named {name:?} too; give each its own name"
            )));
        }
        rows.push((name, call));
    }
    if rows.is_empty() {
        return Err(format!("{} has no case; write one on each line", path.display()));
    }
    Ok(rows)
}

fn row(line: &str, read_row: &ReadRow) -> Result<(Option<String>, CaseCall), String> {
    const FORM: &str = r#"write {"name": …, "input": …, "expected": …} on one line"#;
    let node = Node::parse(line).map_err(|why| format!("{}; {FORM}", why.message))?;
    let Shape::Object(members) = node.shape() else { return Err(FORM.into()) };
    let mut values: [Option<Json>; 3] = [None, None, None];
    for (key, value) in members {
        let key = key.text();
        let index =
            ["name", "input", "expected"].iter().position(|it| it.eq_ignore_ascii_case(key.trim()));
        // A mistyped `expected` would let every output pass.
        let index = index.ok_or_else(|| format!("{key:?} is not a key of a case; {FORM}"))?;
        if values[index].replace(value.to_json()).is_some() {
            return Err(format!("{key:?} appears twice"));
        }
    }
    let [name, input, expected] = values;
    let input = input.ok_or_else(|| format!("`input` is missing; {FORM}"))?;
    Ok((name.map(|name| name.text().into_owned()), read_row(&input, expected.as_ref())?))
}
