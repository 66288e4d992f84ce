//! The Markdown that turns a finding into a test: a role line, a step, or a runbook of its own.

use std::collections::BTreeSet;

use runbook_format::pattern::is_built_in;
use runbook_format::phrases::api::Checks;
use runbook_format::request::Request;
use runbook_format::script::SetupRequest;
use runbook_format::write::{self, Draft, Http, Scope, bullet};
use runbook_format::{Case, Outcome, Plan, PlannedPass, Role, RunbookId};

use super::model::{Moment, Probe};
use super::report::Paste;
use super::seats::open_cell;
use super::{blocks, captures, route};
use crate::pass::{Captures, PassContext, PassState};

/// Stands for the number of the new step, which must differ for each finding of a runbook.
pub(super) const NUMBER: &str = "\u{fdd0}";

/// What a finding asks of a new step.
pub(super) struct LastingStep<'a> {
    title: String,
    request: Request,
    /// What follows `Expected:`.
    expected: String,
    /// Whether the app is to accept the request, so that it may make something.
    pub(super) succeeds: bool,
    /// A pass whose data the step needs too, and the name that the request takes from it.
    pub(super) donor: Option<(&'a PlannedPass, &'a str)>,
}

impl LastingStep<'_> {
    pub(super) fn new(title: &str, request: Request, expected: String) -> Self {
        Self { title: title.into(), request, expected, succeeds: false, donor: None }
    }
}

/// A request that the new step needs to have been sent.
struct Earlier<'s> {
    account: Option<&'s Role>,
    request: &'s Request,
    checks: Option<&'s Checks>,
}

/// Requests of one pass, written so that they can run inside another.
struct Replay<'s> {
    context: &'s PassContext,
    requests: Vec<Earlier<'s>>,
    /// Who sends those that name no account, if not the new step's role.
    sender: Option<&'s Role>,
    /// Added to each name that they capture, since the original step captures it too. A name
    /// that differs only in digits is not taken for a typo.
    suffix: String,
    /// Whether the pass has the same data already, so that this needs a `<unique>` of its own.
    is_second: bool,
}

impl<'s> Earlier<'s> {
    fn of(setup: &'s SetupRequest) -> Self {
        Self {
            account: setup.account.as_ref(),
            request: &setup.request,
            checks: Some(&setup.checks),
        }
    }
}

impl Replay<'_> {
    /// The names that its requests give a value, where `known` have one already.
    fn captured(&self, known: &BTreeSet<&str>) -> BTreeSet<&str> {
        let checks = self.requests.iter().filter_map(|earlier| earlier.checks);
        let names = checks.flat_map(Checks::capturable).map(|(name, _)| name);
        names
            .filter(|name| {
                !is_built_in(name)
                    && !known.contains(name)
                    && !runbook_format::is_variable_name(name)
            })
            .collect()
    }

    fn rename(&self, text: &str, names: &BTreeSet<&str>) -> String {
        let mut text = text.to_owned();
        for name in names {
            // With the same long suffix, two short names would be near misses of each other.
            let tail = if self.is_second { name.len().to_string() } else { String::new() };
            text = text.replace(&format!("<{name}>"), &format!("<{name}{}{tail}>", self.suffix));
        }
        text
    }

    /// The first line and the blocks of a request, which captures those of `names` that are `read`.
    fn write(
        &self,
        earlier: &Earlier<'_>,
        names: &BTreeSet<&str>,
        read: &BTreeSet<&str>,
    ) -> (String, String) {
        let sent = earlier.request.names();
        let wanted: Vec<_> =
            names.intersection(read).copied().filter(|it| !sent.contains(it)).collect();
        let captures = captures::written(earlier.checks, &wanted, &self.context.runbook.source);
        let mut text = self.rename(&(Http::from(earlier.request).blocks() + &captures), names);
        if let Some(sender) = self.sender {
            text = text.replace("<role>", sender.as_str());
        }
        if self.is_second {
            text = text.replace("<unique>", "2<unique>");
        }
        match earlier.account.or(self.sender) {
            Some(account) => (format!("As {account}, "), text),
            None => ("In this pass, ".into(), text),
        }
    }

    /// Its `Given:`s, and the bullets that clean up after them. `read_later` are the step's names.
    fn as_given(
        &self,
        cleanup: &[&SetupRequest],
        known: &BTreeSet<&str>,
        read_later: &[&str],
    ) -> (String, String) {
        let names = self.captured(known);
        let reads_one = |setup: &&&SetupRequest| {
            let is_of_another_step = |name: &String| {
                !names.contains(name.as_str())
                    && !known.contains(name.as_str())
                    && self.context.script.names.is_captured(name)
            };
            setup
                .names
                .iter()
                .any(|it| names.contains(it.as_str()) || self.is_second && it == "unique")
                && !setup.names.iter().any(is_of_another_step)
        };
        let cleanup: Vec<_> = cleanup
            .iter()
            .filter(reads_one)
            .map(|setup| Earlier { checks: None, ..Earlier::of(setup) })
            .collect();
        let mut read: BTreeSet<_> =
            self.requests.iter().chain(&cleanup).flat_map(|it| it.request.names()).collect();
        read.extend(read_later);
        let (mut given, mut bullets) = (String::new(), String::new());
        for earlier in &self.requests {
            let (account, text) = self.write(earlier, &names, &read);
            given += &format!("Given: {account}the data is built:\n\n{text}");
        }
        for earlier in &cleanup {
            let (account, text) = self.write(earlier, &names, &read);
            bullets += &bullet(&format!("{account}remove what S{NUMBER} made:"), &text);
        }
        (given, bullets)
    }
}

/// The line that denies the pass's role at the step.
pub(super) fn role_line(pass: &PassState, step: usize, status: &str) -> Vec<Paste> {
    let (runbook, key) = (&pass.context.runbook, &pass.context.plan.key);
    let Some(role) = &key.role else { return Vec::new() };
    let source = &runbook.source;
    // It goes at the end of the step: above its first role line, or above the next heading or rule.
    let last = runbook.steps[step].expected.last().map(|part| match part {
        runbook_format::syntax::Part::Prose(text) => text.span(),
        runbook_format::syntax::Part::Block(block) => block.whole,
    });
    let end = last.map_or(runbook.steps[step].id.span.end, |span| span.end);
    let line = source.text.get(..end).unwrap_or_default().trim_end().lines().count() + 1;
    let markdown =
        format!("\n- {}\n", write::role_line(role, key.case.as_ref(), Outcome::Denied, status));
    vec![Paste { file: source.path.clone(), line: Some(line), markdown }]
}

/// The requests of the steps that lead to the probe in `plan`, and of the step's own `Given:`.
fn way_there<'s>(
    pass: &'s PassState,
    plan: &PlannedPass,
    probe: &Probe,
    with_steps: bool,
) -> Vec<Earlier<'s>> {
    let (script, tree) = (&pass.context.script, &pass.context.runbook.tree);
    let mut requests = Vec::new();
    for &index in tree.order() {
        let is_before = tree.descends(probe.step, index) && !pass.context.is_isolated
            || index == probe.step && probe.moment != Moment::BeforeTheStep;
        let runs = is_before && with_steps && open_cell(plan, index).is_some();
        let step = &script.steps[index];
        if runs || index == probe.step && !is_before {
            requests.extend(step.given_requests().map(Earlier::of));
        }
        let Some((api, request)) = route::of_step(step).filter(|_| runs) else { continue };
        let checks = &api.expected.common().checks;
        let gives_a_name = checks.capturable().iter().any(|(name, _)| {
            script.names.captured_by(name).first() == Some(&index)
                && !request.names().contains(name)
        });
        if checks.expects_success()
            && api.rows.is_none()
            && (!request.method.is_safe() || gives_a_name)
        {
            requests.push(Earlier {
                account: step.account.as_ref(),
                request,
                checks: Some(checks),
            });
        }
    }
    requests
}

fn of_case<'s>(all: &'s [SetupRequest], case: &Option<Case>) -> Vec<&'s SetupRequest> {
    all.iter().filter(|setup| setup.case.is_none() || setup.case == *case).collect()
}

pub(super) fn paste(
    pass: &PassState,
    probe: &Probe,
    row: &Captures,
    step: &LastingStep<'_>,
) -> Vec<Paste> {
    let context = &pass.context;
    let (runbook, script, plan) = (&context.runbook, &context.script, &context.plan);
    let role = probe.role.as_ref().filter(|_| !runbook.front.roles.is_empty());
    let host = plan.key.role.as_ref().filter(|&host| Some(host) != role);
    // A first `Cases:` line would make every role run in every case, and a new role would get a
    // cell in every step.
    let passes = Plan::new(&context.environment.project, runbook).passes;
    let own: Vec<_> = passes.iter().filter(|it| it.key.role.as_ref() == role).collect();
    let has_cases_lines = runbook.steps.iter().any(|step| !step.cases.is_empty());
    let fits_in =
        own.iter().any(|it| it.data_case == plan.data_case) && (own.len() == 1 || has_cases_lines);
    let has_parents = fits_in && host.is_none();

    let preconditions = of_case(&script.preconditions, &plan.data_case);
    let cleanup = of_case(&script.cleanup, &plan.data_case);
    let known: BTreeSet<_> =
        preconditions.iter().flat_map(|it| it.checks.capturable()).map(|it| it.0).collect();
    let mut text = Http::from(&step.request).blocks();
    if step.request.redirects == runbook_format::request::Redirects::Follow
        && step.expected.starts_with('2')
    {
        text += "Follow redirects.\n\n";
    }
    let mut text = write::Step::api_text(&text, &format!("{}\n\n", step.expected));
    for (column, value) in row {
        let json = blocks::as_written(value.node().raw(), pass);
        let plain = value.text().replace(&context.unique, "<unique>");
        text =
            text.replace(&format!("\"<{column}>\""), &json).replace(&format!("<{column}>"), &plain);
    }
    let template = runbook_format::template::Template::new(&text);
    let read: Vec<_> = template.names().collect();

    let suffix = if fits_in { NUMBER.to_owned() } else { String::new() };
    let replay = Replay {
        context: &pass.context,
        requests: way_there(pass, plan, probe, !has_parents),
        sender: host,
        suffix,
        is_second: false,
    };
    let (mut given, mut bullets) = replay.as_given(&cleanup, &known, &read);
    if let Some((donor, name)) = step.donor {
        let mut requests: Vec<_> =
            of_case(&script.preconditions, &donor.data_case).into_iter().map(Earlier::of).collect();
        requests.extend(way_there(pass, donor, probe, true));
        let sender = donor.key.role.as_ref().filter(|&other| Some(other) != role);
        let other = Replay {
            context: &pass.context,
            requests,
            sender,
            suffix: format!("{NUMBER}2"),
            is_second: true,
        };
        let (more_given, more_bullets) =
            other.as_given(&of_case(&script.cleanup, &donor.data_case), &BTreeSet::new(), &[name]);
        (given, bullets) = (given + &more_given, more_bullets + &bullets);
        text = other.rename(&text, &BTreeSet::from([name]));
    }
    let mut text = replay.rename(&text, &replay.captured(&known));
    if let Some((api, _)) = route::of_step(&script.steps[probe.step])
        .filter(|_| step.succeeds && step.request.method == "POST")
    {
        // The step makes a second record, which Cleanup must learn of.
        let checks = Some(&api.expected.common().checks);
        let requests = vec![Earlier { account: None, request: &step.request, checks }];
        let made = Replay {
            context: &pass.context,
            requests,
            sender: None,
            suffix: NUMBER.to_owned(),
            is_second: false,
        };
        let known: BTreeSet<_> = known.iter().copied().chain(step.request.names()).collect();
        let mut names = made.captured(&known);
        names.retain(|name| script.names.is_read_in_cleanup(name));
        text = text.replace("<unique>", &format!("{NUMBER}<unique>"));
        let wanted = Vec::from_iter(names.iter().copied());
        text += &made.rename(&captures::written(checks, &wanted, &runbook.source), &names);
        bullets = made.as_given(&cleanup, &known, &[]).1 + &bullets;
    }

    let ancestors = (0..script.steps.len()).filter(|&index| {
        let is_before = runbook.tree.descends(probe.step, index)
            || index == probe.step && probe.moment != Moment::BeforeTheStep;
        has_parents && is_before && open_cell(plan, index).is_some()
    });
    let gap = if given.is_empty() { "" } else { "\n" };
    let new_step = write::Step {
        id: format!("S{NUMBER}"),
        title: step.title.clone(),
        parents: ancestors.map(|index| runbook.steps[index].id.value.to_string()).collect(),
        role: role.filter(|_| fits_in).cloned(),
        case: plan.data_case.clone().filter(|_| fits_in && own.len() > 1),
        account: script.steps[probe.step].account.clone().filter(|_| probe.role.is_none()),
        endpoint: None,
        text: format!("{gap}{given}{text}"),
    };
    if !fits_in {
        let names = replay.captured(&known);
        let is_of_a_step = |name: &String| {
            names.contains(name.as_str())
                || !known.contains(name.as_str()) && !script.names.captured_by(name).is_empty()
        };
        let rest = cleanup.into_iter().filter(|it| !it.names.iter().any(is_of_a_step));
        return vec![own_runbook(pass, role, new_step, (bullets, rest.collect()))];
    }
    let source = &runbook.source;
    let above = |span, markdown| Paste {
        file: source.path.clone(),
        line: Some(source.line(span)),
        markdown,
    };
    let markdown = format!("{new_step}\n---\n\n");
    let mut pastes = vec![above(runbook.steps[probe.step].id.span, markdown)];
    pastes.extend(
        runbook
            .cleanup
            .first()
            .filter(|_| !bullets.is_empty())
            .map(|first| above(first.span, bullets)),
    );
    pastes
}

/// A runbook with only `step`, for one role in one case. Its Cleanup is `bullets`, and then `rest`.
fn own_runbook(
    pass: &PassState,
    role: Option<&Role>,
    step: write::Step,
    (bullets, rest): (String, Vec<&SetupRequest>),
) -> Paste {
    let (runbook, plan) = (&pass.context.runbook, &pass.context.plan);
    let sender = plan.key.role.as_ref().filter(|&host| Some(host) != role);
    let replay = Replay {
        context: &pass.context,
        requests: Vec::new(),
        sender,
        suffix: String::new(),
        is_second: false,
    };
    let setup_bullet = |setup: &SetupRequest, what: &str| {
        let names = setup.checks.capturable().into_iter().map(|(name, _)| name).collect();
        let (account, text) = replay.write(&Earlier::of(setup), &names, &names);
        bullet(&format!("{account}{what}:"), &text)
    };
    let mut draft = Draft::new(RunbookId::new(&format!("{}-s{NUMBER}", runbook.id)), &step.title);
    draft.feature.clone_from(&runbook.front.feature);
    draft.steps.push(step);
    if let Some(role) = role {
        draft.roles = Scope::Only(vec![role.clone()]);
    }
    for setup in of_case(&pass.context.script.preconditions, &plan.data_case) {
        draft.preconditions += &setup_bullet(setup, "build the data");
    }
    if let Some(case) = &plan.data_case {
        draft.cases = Scope::Only(vec![case.clone()]);
        let line = format!("{case}: the data is built as in {}.", runbook.id);
        draft.preconditions = bullet("Cases:", &bullet(&line, &draft.preconditions));
    }
    draft.cleanup = bullets;
    for setup in rest {
        draft.cleanup += &setup_bullet(setup, "remove the data");
    }
    let stem = runbook.source.path.trim_end_matches(".md");
    Paste { file: format!("{stem}-s{NUMBER}.md"), line: None, markdown: draft.to_string() }
}
