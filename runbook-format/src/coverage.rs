//! Which operations of an API the runbooks try, as whom, and with what outcome.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::record::LastRun;
use crate::script::{Checks, Code, Effect, Piece, Request, Script, Statuses};
use crate::{Outcome, Plan, Project, Role, Runbook, State, Surface};

/// Stands in a path for a `<name>` or a `{parameter}`.
const VALUE: char = '\0';

/// A method and a path with `{parameters}`, as an OpenAPI document lists them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation {
    pub method: String,
    pub path: String,
}

/// What the runbooks say of one operation and one role. It may be allowed in one case, and denied
/// in another.
#[derive(Debug, Clone, Default)]
pub struct Evidence {
    /// Each is `<runbook id>::<step>`.
    pub allowed: BTreeSet<String>,
    pub denied: BTreeSet<String>,
    /// The steps that send it and prove neither: they expect a 404 or a 422, say, or did not pass.
    pub tried: BTreeSet<String>,
}

/// How much a cell must have behind it to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    /// The runbook states it, and `last_run` does not say otherwise.
    Stated,
    /// `last_run` has it as passed, and not outdated.
    Recorded,
}

/// Operations by roles.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    pub operations: Vec<(Operation, BTreeMap<Role, Evidence>)>,
    pub roles: Vec<Role>,
    /// The requests that are no operation, with a step that sends each.
    pub unknown: BTreeMap<String, String>,
    /// What may stand before an operation's path in a runbook's.
    prefixes: Vec<String>,
    /// With role tracking off, each account that a step signs in as is a column.
    accounts_are_roles: bool,
}

impl Evidence {
    pub fn is_proven(&self) -> bool {
        !self.allowed.is_empty() || !self.denied.is_empty()
    }

    /// `allowed`, `denied`, `allowed, denied`, `tried` or `never`.
    pub fn verdict(&self) -> &'static str {
        match (self.allowed.is_empty(), self.denied.is_empty(), self.tried.is_empty()) {
            (false, false, _) => "allowed, denied",
            (false, true, _) => "allowed",
            (true, false, _) => "denied",
            (true, true, false) => "tried",
            (true, true, true) => "never",
        }
    }
}

impl Coverage {
    /// `prefixes` are the paths of the document's servers.
    pub fn new(project: &Project, operations: Vec<Operation>, prefixes: Vec<String>) -> Self {
        Self {
            operations: operations
                .into_iter()
                .map(|operation| (operation, BTreeMap::new()))
                .collect(),
            roles: project
                .registry
                .as_ref()
                .map(|registry| registry.roles().to_vec())
                .unwrap_or_default(),
            unknown: BTreeMap::new(),
            prefixes,
            accounts_are_roles: project.registry.is_none(),
        }
    }

    /// The share of operation and role pairs that are proven allowed or denied, from 0 to 100.
    pub fn percent(&self) -> f64 {
        let of_roles = |by_role: &BTreeMap<Role, Evidence>| {
            self.roles
                .iter()
                .filter(|role| by_role.get(role).is_some_and(Evidence::is_proven))
                .count()
        };
        let proven: usize = self.operations.iter().map(|(_, by_role)| of_roles(by_role)).sum();
        100.0 * proven as f64 / (self.operations.len() * self.roles.len()).max(1) as f64
    }

    /// To one decimal and rounded down, so that 99.99 never reads as 100.
    pub fn shown_percent(&self) -> f64 {
        (self.percent() * 10.0).floor() / 10.0
    }

    /// Counts the steps and read-backs of a draft or active api runbook.
    pub fn add(&mut self, project: &Project, runbook: &Runbook, standard: Standard) {
        if !runbook.runs_unasked() || runbook.front.surface != Surface::Api {
            return;
        }
        let (plan, script) = (Plan::new(project, runbook), Script::new(runbook, &Code::default()));
        let proofs = runbook.front.last_run.as_ref().map(LastRun::by_cell).unwrap_or_default();
        for (index, (step, written)) in script.steps.iter().zip(&runbook.steps).enumerate() {
            let name = format!("{}::{}", runbook.id, written.id.value);
            let cells = plan
                .passes
                .iter()
                .filter_map(|pass| Some((pass, pass.cell(index)?)))
                .filter(|(pass, cell)| pass.has_test(*cell));
            let counts = |pass: &crate::Pass| match proofs.get(&pass.cell_key(runbook, index)) {
                Some(proof) => {
                    proof.state == State::Passed
                        && !(proof.outdated && standard == Standard::Recorded)
                }
                None => standard == Standard::Stated,
            };
            // With no role that gets through, a denial would hold for a path that does not exist.
            let status = |cell| step.expectation(cell).checks.status.map(|status| status.value);
            let let_in = cells
                .clone()
                .filter(|(pass, cell)| cell.outcome != Outcome::Denied && counts(pass));
            let let_in: Vec<_> = let_in.map(|(_, cell)| status(cell)).collect();
            let sent = step
                .request
                .as_ref()
                .and_then(line)
                .or_else(|| written.endpoint.as_deref().and_then(endpoint));
            for (pass, cell) in cells {
                let caller =
                    step.account.clone().or(pass.key.role.clone()).unwrap_or_else(Role::anonymous);
                let expectation = step.expectation(cell);
                let kind = match cell.outcome {
                    _ if !counts(pass) => Kind::Tried,
                    Outcome::Denied
                        if let_in.iter().any(|other| are_apart(*other, status(cell))) =>
                    {
                        Kind::Denied
                    }
                    Outcome::Denied => Kind::Tried,
                    _ => Kind::of(&expectation.checks),
                };
                self.note(sent.as_ref(), &caller, kind, &name);
                for effect in &expectation.effects {
                    if let Effect::ReadBack(read_back) = effect {
                        let kind =
                            if counts(pass) { Kind::of(&read_back.checks) } else { Kind::Tried };
                        self.note(
                            line(&read_back.request).as_ref(),
                            read_back.account.as_ref().unwrap_or(&caller),
                            kind,
                            &name,
                        );
                    }
                }
            }
        }
    }

    fn note(&mut self, sent: Option<&Operation>, role: &Role, kind: Kind, step: &str) {
        let Some(sent) = sent else { return };
        let Some(place) = self.find(sent) else {
            self.unknown
                .entry(format!("{} {}", sent.method, sent.path.replace(VALUE, "{}")))
                .or_insert_with(|| step.to_owned());
            return;
        };
        if !self.roles.contains(role) && self.accounts_are_roles {
            self.roles.push(role.clone());
        }
        let evidence = self.operations[place].1.entry(role.clone()).or_default();
        match kind {
            Kind::Allowed => &mut evidence.allowed,
            Kind::Denied => &mut evidence.denied,
            Kind::Tried => &mut evidence.tried,
        }
        .insert(step.to_owned());
    }

    /// As in OpenAPI, `/orders/latest` wins over `/orders/{id}`.
    fn find(&self, sent: &Operation) -> Option<usize> {
        let below = self.prefixes.iter().filter_map(|prefix| {
            sent.path.strip_prefix(prefix).filter(|rest| rest.starts_with('/'))
        });
        below.chain([sent.path.as_str()]).find_map(|path| {
            let fitting = self
                .operations
                .iter()
                .enumerate()
                .filter(|(_, (own, _))| own.method == sent.method && fits(&own.path, path));
            // Of two with a parameter, the one that says more around it.
            let is_open = |segment: &str| {
                let around = segment.split_once('{').zip(segment.rsplit_once('}'));
                around.map(|((before, _), (_, after))| Reverse(before.len() + after.len()))
            };
            fitting
                .min_by_key(|(_, (own, _))| own.path.split('/').map(is_open).collect::<Vec<_>>())
                .map(|(place, _)| place)
        })
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Allowed,
    Denied,
    Tried,
}

impl Kind {
    fn of(checks: &Checks) -> Self {
        let all = |holds: fn(u16) -> bool| {
            checks.status.is_some_and(|status| status.value.all(|one| holds(one.as_u16())))
        };
        if all(|status| matches!(status, 200..300 | 304)) {
            Self::Allowed
        } else if all(|status| matches!(status, 401 | 403)) {
            Self::Denied
        } else {
            Self::Tried
        }
    }
}

/// Whether no reply could satisfy both.
fn are_apart(one: Option<Statuses>, other: Option<Statuses>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => one.all(|status| !other.allows(status)),
        _ => one.is_some() != other.is_some(),
    }
}

/// `None` for a target that is one name, whose path only a run can tell.
fn line(request: &Request) -> Option<Operation> {
    let target = Some(&request.target.value).filter(|target| target.as_name().is_none())?;
    let path: String = target
        .pieces()
        .map(|piece| if let Piece::Text(text) = piece { text.to_owned() } else { VALUE.into() })
        .collect();
    Some(Operation { method: request.method.to_string(), path: path.split('?').next()?.to_owned() })
}

fn endpoint(text: &str) -> Option<Operation> {
    let (method, path) = text.split_once(' ')?;
    let segments = path.trim().split('/').map(|segment| {
        if segment.starts_with(['{', ':', '[']) { VALUE.to_string() } else { segment.to_owned() }
    });
    Some(Operation {
        method: method.to_ascii_uppercase(),
        path: segments.collect::<Vec<_>>().join("/"),
    })
}

fn fits(template: &str, path: &str) -> bool {
    let [template, path] = [template, path].map(|whole| whole.trim_end_matches('/').split('/'));
    let segment_fits = |(template, segment): (&str, &str)| match template
        .split_once('{')
        .zip(template.rsplit_once('}'))
    {
        Some(((before, _), (_, after))) => segment
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after))
            .is_some_and(|value| !value.is_empty()),
        None => template == segment,
    };
    template.clone().count() == path.clone().count() && template.zip(path).all(segment_fits)
}
