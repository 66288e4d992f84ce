//! From the tests of any framework's JUnit file to the states of a runbook's cells.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::{
    Case, Cell, PassKey, Plan, Role, RunResult, Runbook, RunbookId, State, StepId, Viewport,
};

/// One `<testcase>`, or the `<error>` of a suite itself.
#[derive(Debug, Clone, Default)]
pub struct Test {
    /// Its `name`.
    pub name: String,
    /// Its `classname`.
    pub classname: Option<String>,
    /// How it ended.
    pub verdict: Verdict,
    /// What the failure or the skip says.
    pub message: String,
    /// The text inside the failure or the skip.
    pub detail: String,
    /// The indices of all the tests in its suite.
    pub suite: Range<usize>,
    /// In our own JUnit: the reason of a waiver.
    pub waived: Option<String>,
    /// In our own JUnit: whether Preconditions failed.
    pub pass_blocked: bool,
}

/// From best to worst. Of several tests for one cell, the worst counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// It has no `<failure>`, `<error>` or `<skipped>`.
    #[default]
    Passed,
    /// It did not run.
    Skipped,
    /// It failed, or had an error.
    Failed,
}

/// What a JUnit file says of a runbook.
#[derive(Debug, Clone)]
pub struct Mapping<'t> {
    /// Every cell, in the plan's order.
    pub cells: Vec<MappedCell<'t>>,
    /// Each test that fits no cell, and why.
    pub unmatched: Vec<(&'t Test, String)>,
    /// Those of `unmatched` that failed beside the runbook's tests, as a hook or a Cleanup does.
    pub failures: Vec<&'t Test>,
}

/// What a JUnit file says of a cell.
#[derive(Debug, Clone)]
pub struct MappedCell<'t> {
    /// The step and the pass.
    pub cell: Cell,
    /// How it ended.
    pub state: State,
    /// Why it did not pass.
    pub seen: String,
    /// The whole text of its test's failure or skip.
    pub detail: &'t str,
}

impl Mapping<'_> {
    /// What the cells add up to. With a failure beside them, that is never a pass.
    pub fn result(&self) -> RunResult {
        match RunResult::of(self.cells.iter().map(|cell| Some(cell.state))) {
            RunResult::Passed if !self.failures.is_empty() => RunResult::Failed,
            result => result,
        }
    }
}

/// Gives each cell of `plan` its state from `tests`.
///
/// `is_other_runbook` says whether a `classname` is the id of another runbook, whose tests are left out.
pub fn map<'t>(
    runbook: &Runbook,
    plan: &Plan,
    tests: &'t [Test],
    waived: &[StepId],
    is_other_runbook: impl Fn(&str) -> bool,
) -> Mapping<'t> {
    let passes: HashMap<&PassKey, usize> =
        plan.passes.iter().map(|pass| &pass.key).zip(0..).collect();
    let mut by_cell: HashMap<(usize, usize), &Test> = HashMap::new();
    let (mut unmatched, mut matched) = (Vec::new(), BTreeSet::new());
    for (index, test) in tests.iter().enumerate() {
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
            unmatched.push((test, why.into()));
            continue;
        }
        match find_cell(runbook, plan, &passes, name) {
            Ok(cell) => {
                matched.insert(index);
                let worst = by_cell.entry(cell).or_insert(test);
                if test.verdict > worst.verdict {
                    *worst = test;
                }
            }
            Err(why) => unmatched.push((test, why)),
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
                let detail = match by_cell.get(&(index, step)) {
                    Some(test) if matches!(state, State::Failed | State::Blocked) => &test.detail,
                    _ => "",
                };
                cells.push(MappedCell { cell: pass.cell_key(runbook, step), state, seen, detail });
            }
        }
    }
    let mut failures = Vec::new();
    for &(test, _) in &unmatched {
        if test.verdict == Verdict::Failed && concerns(test, &runbook.id, &matched) {
            failures.push(test);
        }
    }
    Mapping { cells, unmatched, failures }
}

/// Whether a test that fits no cell still belongs with the runbook's, whose indices are `matched`.
fn concerns(test: &Test, id: &RunbookId, matched: &BTreeSet<usize>) -> bool {
    let names_it = test.classname.as_deref() == Some(id.as_str())
        || split_id(&test.name, id).0.as_ref() == Some(id);
    // Mocha puts a hook of the whole run, `"after all" hook`, in a suite of its own.
    let is_hook = test.name.contains("\" hook");
    names_it || is_hook || matched.range(test.suite.clone()).next().is_some()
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

/// The first step id at the start of a word, or after `test` or `_`. With none, the first that
/// starts a word in camel case, as in `TestInvoiceS01`.
fn step_in(name: &str) -> Option<StepId> {
    let mut in_camel_case = None;
    for (at, letter) in name.match_indices(['S', 's']) {
        let Some((id, _)) = StepId::strip(&name[at..]) else { continue };
        let before = &name[..at];
        let after_test = before.as_bytes()[at.saturating_sub(4)..].eq_ignore_ascii_case(b"test");
        if after_test || !before.ends_with(char::is_alphanumeric) {
            return Some(id);
        }
        if letter == "S" && before.ends_with(char::is_lowercase) {
            in_camel_case.get_or_insert(id);
        }
    }
    in_camel_case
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
        let (rest, viewport) = name.rsplit_once(" @").ok_or("no \" @ <viewport>\" suffix")?;
        let viewport = Viewport::new(viewport.trim_start());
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
