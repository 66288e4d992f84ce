//! From the tests of any framework's JUnit file to the states of a runbook's cells.

use std::collections::HashMap;

use crate::{Case, Cell, PassKey, Plan, Role, Runbook, RunbookId, State, StepId, Viewport};

/// One `<testcase>`.
#[derive(Debug, Clone)]
pub struct Test {
    /// Its `name`.
    pub name: String,
    /// Its `classname`.
    pub classname: Option<String>,
    /// How it ended.
    pub verdict: Verdict,
    /// What the failure or the skip says.
    pub message: String,
    /// In our own JUnit: the reason of a waiver.
    pub waived: Option<String>,
    /// In our own JUnit: whether Preconditions failed.
    pub pass_blocked: bool,
}

/// From best to worst. Of several tests for one cell, the worst counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It has no `<failure>`, `<error>` or `<skipped>`.
    Passed,
    /// It did not run.
    Skipped,
    /// It failed, or had an error.
    Failed,
}

/// What a JUnit file says of a runbook.
#[derive(Debug, Clone)]
pub struct Mapping {
    /// Every cell, in the plan's order, with what was seen.
    pub cells: Vec<(Cell, State, String)>,
    /// The name of each test that fits no cell, and why.
    pub unmatched: Vec<(String, String)>,
}

/// Gives each cell of `plan` its state from `tests`.
///
/// `is_other_runbook` says whether a `classname` is the id of another runbook, whose tests are left out.
pub fn map(
    runbook: &Runbook,
    plan: &Plan,
    tests: &[Test],
    waived: &[StepId],
    is_other_runbook: impl Fn(&str) -> bool,
) -> Mapping {
    let passes: HashMap<&PassKey, usize> =
        plan.passes.iter().map(|pass| &pass.key).zip(0..).collect();
    let mut by_cell: HashMap<(usize, usize), &Test> = HashMap::new();
    let mut unmatched = Vec::new();
    for test in tests {
        let (owner, name) = split_id(&test.name, &runbook.id);
        let named = owner
            .as_ref()
            .map(RunbookId::as_str)
            .or(test.classname.as_deref())
            .filter(|id| *id != runbook.id.as_str());
        if named.is_some_and(&is_other_runbook) {
            continue;
        }
        if named.is_some() && owner.is_some() {
            let why = "it names a runbook that the project does not have";
            unmatched.push((test.name.clone(), why.into()));
            continue;
        }
        match find_cell(runbook, plan, &passes, name) {
            Ok(cell) => {
                let worst = by_cell.entry(cell).or_insert(test);
                if test.verdict > worst.verdict {
                    *worst = test;
                }
            }
            Err(why) => unmatched.push((test.name.clone(), why)),
        }
    }
    let mut cells = Vec::new();
    for (index, pass) in plan.passes.iter().enumerate() {
        let mut states: Vec<Option<(State, String)>> = vec![None; runbook.steps.len()];
        for cell in pass.in_run_order(runbook) {
            let test = by_cell.get(&(index, cell.step)).copied();
            let reason = test.and_then(|test| test.waived.clone());
            let is_waived = reason.is_some() || waived.contains(&runbook.steps[cell.step].id.value);
            let gate = pass.gate(runbook, cell, is_waived, |step| Some(states[step].as_ref()?.0));
            let pass_blocked = test.is_some_and(|test| test.pass_blocked);
            states[cell.step] = Some(match gate {
                Some(gate) if !pass_blocked || gate.holds_in_blocked_pass() => {
                    (gate.state(), reason.unwrap_or_else(|| pass.reason(runbook, gate)))
                }
                _ => state_of(test),
            });
        }
        for (step, state) in states.into_iter().enumerate() {
            if let Some((state, seen)) = state {
                cells.push((pass.cell_key(runbook, step), state, seen));
            }
        }
    }
    Mapping { cells, unmatched }
}

/// The state that a cell's own test gives it, and what was seen.
fn state_of(test: Option<&Test>) -> (State, String) {
    let Some(test) = test else { return (State::Blocked, "the report has no test for it".into()) };
    match test.verdict {
        Verdict::Passed => (State::Passed, String::new()),
        Verdict::Failed => (State::Failed, test.message.clone()),
        Verdict::Skipped if test.message.is_empty() => {
            (State::Blocked, "its test was skipped".into())
        }
        Verdict::Skipped => (State::Blocked, test.message.clone()),
    }
}

/// Splits a test's name into the runbook id before `::`, and the rest. Otherwise the step of
/// `aws.s30-x::S01` would be read as S30.
fn split_id<'n>(name: &'n str, this_runbook: &RunbookId) -> (Option<RunbookId>, &'n str) {
    const FILE_ENDINGS: [&str; 8] = [".py", ".js", ".ts", ".rb", ".rs", ".php", ".spec", ".test"];
    for (at, _) in name.match_indices("::") {
        let word = name[..at].rsplit([' ', ':']).next().unwrap_or_default();
        let (id, rest) = (RunbookId::new(word), &name[at + 2..]);
        let is_file = FILE_ENDINGS.iter().any(|ending| word.ends_with(ending));
        if id == *this_runbook || id.is_well_formed() && !is_file && StepId::strip(rest).is_some() {
            return (Some(id), rest);
        }
    }
    (None, name)
}

/// The first step id at the start of a word, or after `test` or `test_`.
fn step_in(name: &str) -> Option<StepId> {
    name.match_indices(['S', 's']).find_map(|(at, _)| {
        let before = name[..at].trim_end_matches('_').as_bytes();
        let after_test = before[before.len().saturating_sub(4)..].eq_ignore_ascii_case(b"test");
        let starts_word = !name[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        StepId::strip(&name[at..]).filter(|_| starts_word || after_test).map(|(id, _)| id)
    })
}

/// The indices of the pass and the step that a test's name gives, or why it gives none.
fn find_cell(
    runbook: &Runbook,
    plan: &Plan,
    passes: &HashMap<&PassKey, usize>,
    name: &str,
) -> Result<(usize, usize), String> {
    let id = step_in(name).ok_or("its name has no step id")?;
    let step = runbook.step_index(&id).ok_or_else(|| format!("the runbook has no step {id}"))?;
    let key = pass_key(runbook, passes, name.trim())?;
    let pass = *passes.get(&key).ok_or("the runbook has no such pass")?;
    if plan.passes[pass].cell(step).is_some() {
        return Ok((pass, step));
    }
    let limit = &runbook.steps[step].cases;
    let leaves_out =
        |case: &&Case| !limit.is_empty() && limit.iter().all(|one| one.value != **case);
    Err(match key.case.as_ref().filter(leaves_out) {
        Some(case) => format!("{id} does not run in {case}"),
        None => format!("{id} does not run{}", key.suffix()),
    })
}

fn pass_key(
    runbook: &Runbook,
    passes: &HashMap<&PassKey, usize>,
    mut name: &str,
) -> Result<PassKey, String> {
    let front = &runbook.front;
    let mut key = PassKey::default();
    if !front.viewports.is_empty() {
        let (rest, viewport) = name.rsplit_once(" @ ").ok_or("no \" @ <viewport>\" suffix")?;
        let viewport = Viewport::new(viewport);
        if !front.viewports.contains(&viewport) {
            return Err(format!("{viewport} is not one of the runbook's viewports"));
        }
        (name, key.viewport) = (rest, Some(viewport));
    }
    if front.roles.is_empty() {
        return Ok(key);
    }
    let (_, who) = name.rsplit_once(" as ").ok_or("no \" as <role>\" suffix")?;
    let (role, case) =
        who.split_once(" in ").map_or((who, None), |(role, case)| (role, Some(Case::new(case))));
    let role = Role::new(role);
    if !front.roles.contains(&role) {
        return Err(format!("{role} is not one of the runbook's roles"));
    }
    key.role = Some(role.clone());
    let once = PassKey { case: Some(Case::once()), ..key.clone() };
    match (case, passes.contains_key(&once)) {
        (None, true) => Ok(once),
        (None, false) if front.cases.is_empty() => Ok(key),
        (None, false) => Err("no \" in <case>\" suffix".into()),
        (Some(case), _) if !front.cases.contains(&case) => {
            Err(format!("{case} is not one of the runbook's cases"))
        }
        (Some(case), true) => Err(format!("{role} runs once; drop \" in {case}\"")),
        (case, false) => Ok(PassKey { case, ..key }),
    }
}
